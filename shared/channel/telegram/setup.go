package telegram

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
)

var secretShape = regexp.MustCompile(`^[\w-]{1,256}$`)

// User is a person or a bot.
type User struct {
	ID        int64  `json:"id"`
	IsBot     bool   `json:"is_bot"`
	FirstName string `json:"first_name"`
	LastName  string `json:"last_name"`
	Username  string `json:"username"`
}

// Webhook is where Telegram delivers. Its URL is empty for a bot that is polled.
type Webhook struct {
	URL       string `json:"url"`
	Pending   int    `json:"pending_update_count"`
	LastError string `json:"last_error_message"`
}

// Command is an entry of the bot's menu. Its name has no slash.
type Command struct {
	Name        string `json:"command"`
	Description string `json:"description"`
}

// DeployedError means that the bot already delivers somewhere else.
type DeployedError struct{ URL string }

func (e *DeployedError) Error() string {
	host := "another address"
	if parsed, err := url.Parse(e.URL); err == nil && parsed.Host != "" {
		host = parsed.Host // The path may be another program's secret.
	}
	return "this Telegram bot delivers to a webhook at " + host + "; use another bot, or run `talaria serve --take-over` to move it here"
}

func wantedUpdates() []string { return []string{"message", "callback_query"} }

// Me returns the bot, which also proves the token.
func (c *Client) Me(ctx context.Context) (User, error) {
	return call[User](ctx, c, "getMe", struct{}{})
}

// WebhookInfo says where Telegram delivers now.
func (c *Client) WebhookInfo(ctx context.Context) (Webhook, error) {
	return call[Webhook](ctx, c, "getWebhookInfo", struct{}{})
}

// SetWebhook has Telegram deliver to address, proving each request with secret. Waiting updates are kept.
func (c *Client) SetWebhook(ctx context.Context, address, secret string) error {
	if !secretShape.MatchString(secret) {
		return fmt.Errorf("%s must be 1 to 256 letters, digits, _ or -", SecretVariable)
	}
	_, err := call[bool](ctx, c, "setWebhook", struct {
		URL     string   `json:"url"`
		Secret  string   `json:"secret_token"`
		Updates []string `json:"allowed_updates"`
		// One at a time keeps messages in order, and within a new AWS account's concurrency.
		Connections int `json:"max_connections"`
	}{address, secret, wantedUpdates(), 1})
	return err
}

// DeleteWebhook frees the bot for polling. Waiting updates are kept.
func (c *Client) DeleteWebhook(ctx context.Context) error {
	_, err := call[bool](ctx, c, "deleteWebhook", struct{}{})
	return err
}

// SetCommands fills the menu that Telegram shows after a slash.
func (c *Client) SetCommands(ctx context.Context, commands []Command) error {
	_, err := call[bool](ctx, c, "setMyCommands", map[string][]Command{"commands": commands})
	return err
}
