package skill

import "testing"

func TestACommentMayStandAboveTheFrontmatter(t *testing.T) {
	doc, err := Parse("<!-- Generated.\nDo not edit. -->\n\n---\nname: meals\ndescription: Plan\n---\nCook.", "folder")
	if err != nil || doc.Name != "meals" || doc.Description != "Plan" || doc.Body != "Cook." {
		t.Errorf("%+v, %v", doc, err)
	}
}
