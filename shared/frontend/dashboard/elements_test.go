package dashboard

import "testing"

func TestANameCannotLeaveItsPlaceInAnAddress(t *testing.T) {
	for got, want := range map[string]string{
		path("skills", "../x?y#z", "rollback"): "/dashboard/skills/..%2Fx%3Fy%23z/rollback",
		path("//example.com"):                  "/dashboard/%2F%2Fexample.com",
		path(""):                               "/dashboard/",
		query("run", "a&b=c+d#e"):              "?run=a%26b%3Dc%2Bd%23e",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
