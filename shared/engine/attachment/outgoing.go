package attachment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"talaria/shared/channel"
	"talaria/shared/engine/turn"
	"talaria/shared/sandbox"
	"talaria/shared/state/approval"
	"talaria/shared/state/conversation"
	"talaria/shared/store"
)

const (
	maxSent = 10
	// sentLifetime is well beyond the time for which a reply is held or tried again.
	sentLifetime = 30 * 24 * time.Hour
	// voiceMark, anywhere in a reply, sends its audio as voice notes.
	voiceMark = "[[audio_as_voice]]"
)

// A marker that has a line to itself may hold spaces. Elsewhere that takes quotes.
var marker = regexp.MustCompile("(?m)(?s:```.*?```)|" +
	"^[ \t*`-]*MEDIA:[ \t*]*([^\\s\"'`*:][^\n`*:]*?\\.\\w{1,8})[ \t*`]*$|" +
	"[*`]*\\bMEDIA:[ \t]?(?:\"([^\"\n]+)\"|'([^'\n]+)'|`([^`\n]+)`|([^\\s`*<]*[./][^\\s`*]*[^\\s`*.,;:)!?]))[*`]*")

// Dispatcher sends the files that a reply names.
type Dispatcher struct {
	Conversations *conversation.Store
	Open          func(conversation.Scene) sandbox.Workspace
}

// Finish is a turn.Finisher. It stores each file as it is now, so that a late delivery sends the same.
func (d Dispatcher) Finish(ctx context.Context, ending *turn.Ending) error {
	reply := &ending.Reply
	// A subagent's markers are for its parent to pass on.
	if ending.Status != turn.Answered || ending.Input.Profile.Parent != "" || !strings.Contains(reply.Text, "MEDIA:") {
		return nil
	}
	text, names := cutMarkers(reply.Text)
	voice := strings.Contains(text, voiceMark)
	text = strings.ReplaceAll(text, voiceMark, "")
	folder := sentFolder(ending.Scene)
	for i, name := range names {
		data, err := d.read(ctx, ending.Scene, name, i)
		if err != nil {
			text = strings.TrimSpace(text) + fmt.Sprintf("\n\n⚠️ I could not send `%s`: %s.", path.Base(name), err)
			continue
		}
		kind := mediaType(name, data)
		file, err := d.put(ctx, folder, channel.File{Name: path.Base(name), MediaType: kind, Data: data, Voice: voice && strings.HasPrefix(kind, "audio/")})
		if err != nil {
			return err
		}
		reply.Files = append(reply.Files, file)
	}
	if len(reply.Files) > 0 {
		ending.Writes = append(ending.Writes, d.Conversations.ExpireFolder(ending.Scope(), folder, sentLifetime))
	}
	// With no text, a preview that shows the marker would stay.
	if reply.Text = strings.TrimSpace(text); reply.Text == "" && len(reply.Files) > 0 {
		reply.Text = "📎 `" + reply.Files[0].Name + "`"
	}
	return nil
}

// Check is a turn.Check for the files that an answer names and that are not there.
func (d Dispatcher) Check(ctx context.Context, scene conversation.Scene, answer string) string {
	if scene.Input.Profile.Parent != "" || !strings.Contains(answer, "MEDIA:") {
		return ""
	}
	_, names := cutMarkers(answer)
	var missing []string
	for _, name := range names[:min(len(names), maxSent)] {
		found, err := d.Open(scene).List(ctx, name)
		absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, sandbox.ErrOutside)
		if absent || err == nil && (len(found) != 1 || found[0].Size == 0) {
			missing = append(missing, name)
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf("[Your answer was not sent, because these MEDIA: files are missing, empty or outside your workspace: %s. "+
		"Make them or correct the paths, and then give your whole answer again. If you cannot, leave the marker out and say so.]", strings.Join(missing, ", "))
}

func sentFolder(scene conversation.Scene) string {
	return path.Join("sent", sandbox.Place{Scope: scene.Scope()}.Slug(), time.Now().UTC().Format(time.DateOnly))
}

func (d Dispatcher) put(ctx context.Context, folder string, file channel.File) (conversation.File, error) {
	blob := path.Join(d.Conversations.Agent, folder, conversation.Digest(string(file.Data)))
	if _, err := d.Conversations.Store.Blobs.Put(ctx, blob, file.Data, store.BlobCondition{}); err != nil {
		return conversation.File{}, fmt.Errorf("store a file to send: %w", err)
	}
	return conversation.File{Blob: blob, Name: file.Name, MediaType: file.MediaType, Voice: file.Voice}, nil
}

// Keep stores a file that is in no workspace, so that a notice can carry it.
func (d Dispatcher) Keep(ctx context.Context, scene conversation.Scene, file channel.File) ([]conversation.File, error) {
	folder := sentFolder(scene)
	if err := d.Conversations.Store.Table.Commit(ctx, d.Conversations.ExpireFolder(scene.Scope(), folder, sentLifetime)); err != nil {
		return nil, err
	}
	stored, err := d.put(ctx, folder, file)
	if err != nil {
		return nil, err
	}
	return []conversation.File{stored}, nil
}

func cutMarkers(text string) (rest string, names []string) {
	return marker.ReplaceAllStringFunc(text, func(match string) string {
		name := strings.TrimPrefix(cmp.Or(marker.FindStringSubmatch(match)[1:]...), "file://")
		if name == "" || strings.Contains(name, "://") {
			return match
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
		return ""
	}), names
}

func (d Dispatcher) read(ctx context.Context, scene conversation.Scene, name string, position int) ([]byte, error) {
	if position >= maxSent {
		return nil, fmt.Errorf("a reply may have %d files", maxSent)
	}
	if len(approval.CheckFiles([]string{name}, nil).Dangers) > 0 {
		return nil, errors.New("it holds credentials")
	}
	data, err := sandbox.ReadFile(ctx, d.Open(scene), name)
	if err == nil && len(data) == 0 {
		err = errors.New("it is empty")
	}
	return data, err
}

// commonTypes do not depend on the machine's tables, which Lambda lacks.
func commonTypes() map[string]string {
	return map[string]string{
		".csv": "text/csv", ".md": "text/markdown", ".txt": "text/plain", ".pdf": "application/pdf", ".jpg": "image/jpeg", ".png": "image/png",
		".ogg": "audio/ogg", ".mp3": "audio/mpeg", ".m4a": "audio/mp4", ".wav": "audio/wav", ".mp4": "video/mp4",
	}
}

func mediaType(name string, data []byte) string {
	extension := strings.ToLower(path.Ext(name))
	kind, _, _ := strings.Cut(cmp.Or(commonTypes()[extension], mime.TypeByExtension(extension), http.DetectContentType(data)), ";")
	return kind
}

func extensionOf(mediaType string) string {
	for extension, kind := range commonTypes() {
		if strings.HasPrefix(mediaType, kind) {
			return extension
		}
	}
	return ""
}

// Attach treats a text as it would a turn's reply.
func (d Dispatcher) Attach(ctx context.Context, scene conversation.Scene, text string) (string, []conversation.File, error) {
	ending := turn.Ending{Scene: scene, Status: turn.Answered, Reply: conversation.Reply{Text: text}}
	err := d.Finish(ctx, &ending)
	if err == nil && len(ending.Writes) > 0 {
		err = d.Conversations.Store.Table.Commit(ctx, ending.Writes...)
	}
	return ending.Reply.Text, ending.Reply.Files, err
}
