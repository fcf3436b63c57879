package openaiapi

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"talaria/shared/channel"
	"talaria/shared/channel/client"
	"talaria/shared/model"
	"talaria/shared/model/llm"
)

const (
	maxMessages = 2000
	// Instructions are kept in the conversation's head.
	maxInstructionBytes = 32_000
)

// message is one of Chat Completions' messages, or an input item of Responses.
type message struct {
	Type    string  `json:"type"`
	Role    string  `json:"role"`
	Content content `json:"content"`
}

// messages is a list, or a string that stands for one from the user.
type messages []message

func (m *messages) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*m = messages{{Role: "user", Content: content{text: text}}}
		return nil
	}
	return json.Unmarshal(data, (*[]message)(m))
}

// content is a string, or a list of parts.
type content struct {
	text   string
	images []model.Image
}

func (c *content) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &c.text) == nil {
		return nil
	}
	var parts []struct {
		Type, Text, Refusal string
		ImageURL            json.RawMessage `json:"image_url"`
	}
	if json.Unmarshal(data, &parts) != nil {
		return invalid("a message's content must be a string or a list of parts")
	}
	var texts []string
	for _, part := range parts {
		switch part.Type {
		case "text", "input_text", "output_text", "refusal":
			texts = append(texts, part.Text+part.Refusal)
		case "image_url", "input_image":
			if err := c.addImage(part.ImageURL, &texts); err != nil {
				return err
			}
		default:
			return invalid("content of type %.40q is not supported; send text or images", part.Type)
		}
	}
	c.text = strings.Join(texts, "\n")
	return nil
}

// addImage leaves an image on the web for the agent's own tools to fetch.
func (c *content) addImage(raw json.RawMessage, texts *[]string) error {
	var source struct{ URL string }
	if json.Unmarshal(raw, &source.URL) != nil && json.Unmarshal(raw, &source) != nil {
		return invalid("an image needs an image_url")
	}
	if strings.HasPrefix(source.URL, "https://") || strings.HasPrefix(source.URL, "http://") {
		*texts = append(*texts, "[Image: "+source.URL+"]")
		return nil
	}
	kind, encoded, _ := strings.Cut(source.URL, ";base64,")
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) == 0 || !strings.HasPrefix(kind, "data:image/") {
		return invalid("an image_url must be a web address, or data:image/TYPE;base64,DATA")
	}
	c.images = append(c.images, model.Image{MediaType: strings.TrimPrefix(kind, "data:"), Data: data})
	return nil
}

// request makes the last message the turn's input, and those before it the history.
func (x *exchange) request(instructions string, list messages) (request client.Request, err error) {
	if len(list) > maxMessages {
		return request, invalid("a request may have %d messages", maxMessages)
	}
	var spoken messages
	for _, m := range list {
		switch {
		case m.Role == "system", m.Role == "developer":
			instructions += "\n\n" + m.Content.text
		case m.Role == "user", m.Role == "assistant":
			spoken = append(spoken, m)
		case m.Role == "tool", m.Role == "function", m.Role == "" && m.Type != "" && m.Type != "message":
			// Tools run on the server, so a client's own calls mean nothing here.
		default:
			return request, invalid("%.40q is not a role; use system, developer, user or assistant", m.Role)
		}
	}
	if len(spoken) == 0 || spoken[len(spoken)-1].Role != "user" {
		return request, invalid("the last message must be the user's")
	}
	x.spoken = spoken
	last := spoken[len(spoken)-1].Content
	if strings.TrimSpace(last.text) == "" && len(last.images) == 0 {
		return request, invalid("the user's message is empty")
	}
	request.Text, request.Profile.Instructions = last.text, x.Redact(strings.TrimSpace(instructions))
	for _, image := range last.images {
		request.Files = append(request.Files, channel.File{MediaType: image.MediaType, Data: image.Data})
	}
	for _, m := range spoken[:len(spoken)-1] {
		if entry := client.Said(model.Role(m.Role), x.Redact(m.Content.text)); strings.TrimSpace(m.Content.text) != "" || len(m.Content.images) > 0 {
			entry.Message.Images = llm.Shrunk(m.Content.images...)
			request.History = append(request.History, entry)
		}
	}
	return request, nil
}
