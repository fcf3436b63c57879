package dashboard

import (
	"fmt"
	"strings"
	"testing"
)

func TestMarkdownThatWouldTakeLongIsShownAsText(t *testing.T) {
	if got := fmt.Sprint(newMarkdown()(strings.Repeat(">", 60_000))); !strings.HasPrefix(got, "<pre>&gt;") {
		t.Errorf("got %.50s", got)
	}
}
