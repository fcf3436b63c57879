package agent

import (
	"talaria/shared/base/document"
	"talaria/shared/base/isolate"
	"talaria/shared/channel/email"
	"talaria/shared/model/llm"
	"talaria/shared/tool/media"
	"talaria/shared/tool/web"
)

// IsolateParsers comes first in the main of a program that runs agents. See isolate.Serve.
func IsolateParsers(args []string) {
	isolate.Serve(args, document.Task(), document.PDFTask(), web.PageTask(), email.HTMLTask(), llm.ShrinkTask(), media.CropTask())
}
