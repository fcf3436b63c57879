package dashboard

import (
	"context"
	"net/http"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"talaria/shared/state/token"
)

const cookieName = "talaria_session"

func (v *visit) authorise(ctx context.Context) error {
	cookie, err := v.r.Cookie(cookieName)
	if err != nil {
		return token.ErrInvalid
	}
	session, agent, err := v.Identify(ctx, cookie.Value)
	if err != nil {
		return err
	}
	if !session.Allows(token.Dashboard) {
		return token.ErrInvalid
	}
	v.token, v.Agent = session, agent
	return nil
}

// offerSignIn uses nothing up, since chat apps open links to preview them.
func (v *visit) offerSignIn(ctx context.Context) error {
	secret := v.r.URL.Query().Get("code")
	offer, err := v.Tokens.Verify(ctx, secret)
	if err == nil && !offer.Allows(token.SignIn) {
		err = token.ErrInvalid
	}
	if err != nil {
		return err
	}
	return v.page("sign-in", "Sign in", form(token.SignInPath,
		h.P(
			g.Text("This link opens the agent "), h.Strong(g.Text(offer.Agent)),
			g.Text(" as "), h.Strong(g.Text(offer.Holder.Person)), g.Text(". It works once."),
		),
		hidden("code", secret),
		h.Button(primary(), h.AutoFocus(), g.Text("Sign in")),
	))
}

func signedOut() page {
	return page{name: "signed-out", title: "Sign in", body: g.Group{
		h.P(g.Text("You are not signed in, or that link was used already or has expired.")),
		h.P(g.Text("For a new link, send "), code("/dashboard"), g.Text(" to your agent, or run "), code("talaria dashboard"), g.Text(".")),
	}}
}

func (v *visit) signIn(ctx context.Context) error {
	secret, err := v.Tokens.Redeem(ctx, v.field("code"))
	if err == nil {
		v.setCookie(secret, int(token.SessionLifetime.Seconds()))
	}
	return v.seeOther(root, err)
}

func (v *visit) signOut(ctx context.Context) error {
	v.setCookie("", -1)
	return v.seeOther(root, v.Tokens.Revoke(ctx, v.token.Agent, v.token.ID))
}

func (v *visit) setCookie(value string, seconds int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: cookieName, Value: value, Path: root, MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.r.URL.Scheme == "https" || strings.HasPrefix(v.r.Header.Get("Origin"), "https:"),
	})
}
