package people_test

import (
	"fmt"
	"testing"

	"talaria/shared/config"
	"talaria/shared/state/conversation"
	"talaria/shared/state/people"
	"talaria/shared/store/inmemory"
)

func TestWhoAnAccountIs(t *testing.T) {
	for _, tc := range []struct{ env, direct, inGroup string }{
		{"", "", ""},
		{"TELEGRAM_ALLOWED_USERS=1", "owner", "owner"},
		{"TELEGRAM_ALLOWED_USERS=11", "", ""},
		{"SLACK_ALLOWED_USERS=1", "", ""},
		{"TELEGRAM_ALLOWED_USERS=1, 2", "telegram:1", "telegram:1"},
		{"TELEGRAM_ALLOWED_USERS=1\nSLACK_ALLOWED_USERS=U", "telegram:1", "telegram:1"},
		{"TELEGRAM_ALLOWED_USERS=1\nTALARIA_OWNER=slack:1", "telegram:1", "telegram:1"},
		{"TALARIA_OWNER=slack:U,telegram:1", "owner", "owner"},
		{"TELEGRAM_ALLOWED_USERS=*", "telegram:1", "telegram:1"},
		{"GATEWAY_ALLOW_ALL_USERS=true", "telegram:1", "telegram:1"},
		{"TELEGRAM_GROUP_ALLOWED_USERS=1", "", "telegram:1"},
		{"TELEGRAM_GROUP_ALLOWED_CHATS=-5", "", "telegram:1"},
	} {
		env, _ := config.ParseEnv(tc.env)
		for group, want := range map[string]string{"": tc.direct, "-5": tc.inGroup} {
			got, known := people.NewDirectory(&config.Config{Env: env}).Identify(people.Place{Platform: "telegram", Group: group}, "1")
			if got.Person != want || known != (want != "") || (got.Role == "owner") != (want == "owner") {
				t.Errorf("with %q, in group %q: %+v, want %q", tc.env, group, got, want)
			}
		}
	}
}

func TestTheFirstAccountApprovedIsTheOwnersAndStaysSo(t *testing.T) {
	roster := people.Store{Config: &config.Config{Agent: "main"}, Table: inmemory.New().Table}
	for i, want := range []conversation.Role{conversation.Owner, conversation.Member} {
		request, err := roster.Request(t.Context(), people.Request{Account: fmt.Sprint("telegram:", i), Message: "1"})
		if err != nil {
			t.Fatal(err)
		}
		if _, got, err := roster.Approve(t.Context(), "telegram", request.Code, ""); got != want {
			t.Errorf("approval %d = %s, %v, want %s", i, got, err, want)
		}
	}
	if roster.Unlink(t.Context(), conversation.OwnerPerson, "telegram:0") == nil {
		t.Error("the only owner was unlinked")
	}
}
