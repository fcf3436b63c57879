// Package media has the tools that see, draw and speak, and transcribes voice notes.
package media

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"time"

	"talaria/shared/config"
	"talaria/shared/model/llm"
	"talaria/shared/sandbox"
	"talaria/shared/state/conversation"
	"talaria/shared/tool"
	"talaria/shared/tool/service"
)

const timeout = 3 * time.Minute

// Service is what the media tools work with.
type Service struct {
	Config *config.Config
	// Services reaches the addresses in the settings. Web is guarded, for all others.
	Services, Web *http.Client
	Workspace     func(conversation.Scene) sandbox.Workspace
	Meter         service.Meter
	Complete      func(context.Context, llm.Request) (llm.Response, error)
}

// Tools are vision_analyze, and image_generate and text_to_speech if they have a provider.
func (s Service) Tools() []tool.Tool {
	_, noPainter := s.painter()
	_, noSpeaker := s.speaker()
	return []tool.Tool{
		tool.New(tool.Tool{
			Name: "vision_analyze", Toolset: "vision", OnDemand: true, Repeatable: true, Parallel: true, Timeout: timeout,
			Description: "Look at an image, photo, picture or screenshot, to answer a question about it.",
		}, s.analyze),
		tool.New(tool.Tool{
			Name: "image_generate", Toolset: "image_gen", OnDemand: true, Timeout: timeout,
			Description: "Draw an image or picture from a description. Put the media_tag that it returns in your reply to send it.",
			Available:   func(conversation.Scene) bool { return noPainter == nil },
		}, s.generate),
		tool.New(tool.Tool{
			Name: "text_to_speech", Toolset: "tts", OnDemand: true, Timeout: timeout,
			Description: "Read text aloud into an audio file or voice message. Put the media_tag that it returns in your reply to send it.",
			Available:   func(conversation.Scene) bool { return noSpeaker == nil },
		}, s.speak),
	}
}

// save puts what was made in the workspace, and tells the model how to send it.
func (s Service) save(ctx context.Context, call tool.Call, name string, data []byte) (tool.Result, error) {
	workspace := s.Workspace(call.Scene)
	if err := workspace.Write(ctx, sandbox.File{Path: name, Data: data}); err != nil {
		return tool.Result{}, fmt.Errorf("save %s: %w", name, err)
	}
	name = workspace.Traits().Abs(name)
	tag := "MEDIA:" + name
	if path.Ext(name) == ".ogg" {
		tag = "[[audio_as_voice]]\n" + tag
	}
	return tool.JSON(struct {
		Success  bool   `json:"success"`
		FilePath string `json:"file_path"`
		MediaTag string `json:"media_tag"`
	}{true, name, tag})
}

func newName(call tool.Call, kind, extension string) string {
	return path.Join("~/media", kind+"-"+conversation.Digest(call.Key)[:10]+"."+extension)
}
