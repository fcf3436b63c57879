//go:build live

package livematrix

import (
	"encoding/json"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"talaria/shared/base/messaging"
	"talaria/shared/channel"
	"talaria/shared/channel/matrix"
	"talaria/shared/config"
	"talaria/shared/model"
	"talaria/shared/model/modeltest"
	"talaria/shared/store/inmemory"
)

var (
	topic     = regexp.MustCompile(`topic-\w+`)
	savedFile = regexp.MustCompile(`[~\w/.-]*/[\w.-]*list\.txt`)
)

func assistant(r modeltest.Request) modeltest.Reply {
	switch last := r.Last(); {
	case last.Role == model.Tool && strings.Contains(last.Text, "bytes_written"):
		return modeltest.Reply{Text: "Here it is\nMEDIA:pears.txt"}
	case last.Role == model.Tool:
		return modeltest.Reply{Text: "The tool said " + last.Text}
	case strings.Contains(last.Text, "Send a file"):
		return modeltest.Call("write_file", `{"path":"pears.txt","content":"six pears"}`)
	case strings.Contains(last.Text, "Tidy up"):
		return modeltest.Call("terminal", `{"command":"mkdir old && rm -rf old && echo tidied-$((6*7))"}`)
	case savedFile.MatchString(last.Text):
		return modeltest.Call("read_file", `{"path":"`+savedFile.FindString(last.Text)+`"}`)
	default:
		return modeltest.Reply{Text: "**On** " + strings.Join(topic.FindAllString(last.Text, -1), " ")}
	}
}

func TestServeOnARealSynapse(t *testing.T) {
	server := startSynapse(t)
	bot, ada, bob, eve := register(t, server, "talaria"), register(t, server, "ada"), register(t, server, "bob"), register(t, server, "eve")
	binary, err := filepath.Abs(root + "bin/talaria")
	must(t, err)
	env := []string{"TALARIA_HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true", "PATH=/usr/bin:/bin"}
	for name, value := range modeltest.New(t, assistant).Env() {
		env = append(env, name+"="+value)
	}
	talaria := func(input, want string, args ...string) {
		command := exec.CommandContext(t.Context(), binary, args...)
		command.Env, command.Stdin = env, strings.NewReader(input)
		if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), want) {
			t.Fatalf("talaria %q: %v, want %q in:\n%s", args, err, want, output)
		}
	}
	talaria("", "", "config", "set", "background_review_probability", "0")
	talaria(server+"\n"+bot.Token+"\n", "A test message went to "+ada.ID, "channel", "add", "matrix", "--owner", ada.ID)
	talaria("", "", "config", "set", "MATRIX_ALLOWED_USERS", bob.ID)
	address := freeAddress(t)
	serving := start(t, address, env, binary, "serve", "--listen", address)

	direct := ada.createRoom(t, object{"is_direct": true, "preset": "trusted_private_chat", "invite": []string{bot.ID}})
	ada.await(t, direct, ada.ID)

	t.Run("a direct message is answered in HTML", func(t *testing.T) {
		ada.send(t, direct, text("topic-tea"))
		if got := ada.await(t, direct, "On topic-tea").Content.HTML; !strings.Contains(got, ">On</") {
			t.Errorf("the markup is %q", got)
		}
	})
	t.Run("an edit is not a new message", func(t *testing.T) {
		first := ada.send(t, direct, text("topic-typo"))
		ada.await(t, direct, "On topic-typo")
		edit := text("* topic-mended")
		edit["m.new_content"], edit["m.relates_to"] = text("topic-mended"), object{"rel_type": "m.replace", "event_id": first}
		ada.send(t, direct, edit)
		ada.send(t, direct, text("topic-next"))
		ada.await(t, direct, "topic-next")
		ada.wantCount(t, direct, "topic-mended", 0)
	})
	t.Run("a file comes in", func(t *testing.T) {
		var media struct {
			URI string `json:"content_uri"`
		}
		must(t, json.Unmarshal(ada.request(t, http.MethodPost, "/_matrix/media/v3/upload", []byte("four limes")), &media))
		ada.send(t, direct, object{"msgtype": "m.file", "body": "list.txt", "url": media.URI, "info": object{"mimetype": "text/plain", "size": 10}})
		ada.await(t, direct, "four limes")
	})
	t.Run("a file goes out", func(t *testing.T) {
		ada.send(t, direct, text("Send a file"))
		ada.await(t, direct, "Here it is")
		file := ada.await(t, direct, "pears.txt").Content
		if got := ada.request(t, http.MethodGet, "/_matrix/client/v1/media/download/"+strings.TrimPrefix(file.URL, "mxc://"), nil); string(got) != "six pears" {
			t.Errorf("%+v holds %q", file, got)
		}
	})
	t.Run("a risky command waits for approval", func(t *testing.T) {
		ada.send(t, direct, text("Tidy up"))
		ada.await(t, direct, "Allow once")
		ada.wantCount(t, direct, "tidied-42", 0)
		ada.send(t, direct, text("1"))
		ada.await(t, direct, "tidied-42")
	})
	t.Run("in a group only a mention is answered, and in its thread", func(t *testing.T) {
		group := ada.createRoom(t, object{"preset": "private_chat", "invite": []string{bob.ID, bot.ID}})
		bob.act(t, group, "join", object{})
		ada.await(t, group, ada.ID)
		aside := ada.send(t, group, text("topic-aside"))
		mention := text("Wings: topic-lunch")
		mention["m.mentions"] = object{"user_ids": []string{bot.ID}}
		bob.send(t, group, mention)
		if reply := ada.await(t, group, "On topic-lunch"); reply.Content.Relation.Type != "" {
			t.Errorf("the reply is in a thread: %+v", reply)
		}
		threaded := text("talaria: topic-thread")
		threaded["m.relates_to"] = object{"rel_type": "m.thread", "event_id": aside, "is_falling_back": true, "m.in_reply_to": object{"event_id": aside}}
		bob.send(t, group, threaded)
		if relation := ada.await(t, group, "On topic-thread").Content.Relation; relation.Type != "m.thread" || relation.Event != aside {
			t.Errorf("the reply's relation is %+v, want the thread of %s", relation, aside)
		}
		ada.wantCount(t, group, "topic-aside", 0)
	})
	t.Run("what was said before the invitation is not answered", func(t *testing.T) {
		notes := bob.createRoom(t, object{"preset": "private_chat"})
		bob.send(t, notes, text("topic-old"))
		bob.act(t, notes, "invite", object{"user_id": bot.ID})
		bob.send(t, notes, text("topic-new"))
		bob.await(t, notes, "topic-new")
		bob.wantCount(t, notes, "topic-old", 0)
	})
	t.Run("a bot that was removed from a room can be invited back", func(t *testing.T) {
		room := ada.createRoom(t, object{"preset": "private_chat", "invite": []string{bot.ID}})
		ada.await(t, room, ada.ID)
		ada.send(t, room, text("topic-before"))
		ada.await(t, room, "topic-before")
		ada.act(t, room, "kick", object{"user_id": bot.ID})
		ada.send(t, room, text("topic-absent"))
		ada.act(t, room, "invite", object{"user_id": bot.ID})
		ada.send(t, room, text("topic-back"))
		ada.await(t, room, "topic-back")
		ada.wantCount(t, room, "topic-absent", 0)
	})
	t.Run("a stranger gets a pairing code and no answer", func(t *testing.T) {
		room := eve.createRoom(t, object{"is_direct": true, "invite": []string{bot.ID}})
		eve.send(t, room, text("topic-strange"))
		eve.await(t, room, "pairing")
		ada.send(t, direct, text("topic-later"))
		ada.await(t, direct, "topic-later")
		eve.wantCount(t, room, "topic-strange", 0)
	})
	t.Run("a repeated send is shown once", func(t *testing.T) {
		cfg := &config.Config{Agent: "main", Trusted: true, Env: config.Env{matrix.ServerVariable: server, matrix.TokenVariable: bot.Token}}
		sender, err := matrix.Describe().Sender(cfg, inmemory.New().Store)
		must(t, err)
		for range 2 {
			_, err := sender.Send(t.Context(), channel.Outgoing{To: messaging.Address{Chat: direct}, Piece: sender.Split("Only once")[0], Key: "session/1#2"})
			must(t, err)
		}
		ada.wantCount(t, direct, "Only once", 1)
	})
	t.Run("what came while the server was down is answered once", func(t *testing.T) {
		serving.Stop()
		ada.send(t, direct, text("topic-meanwhile"))
		start(t, address, env, binary, "serve", "--listen", address)
		ada.await(t, direct, "topic-meanwhile")
		ada.wantCount(t, direct, "topic-tea", 1)
	})
}
