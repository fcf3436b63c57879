package bench

import (
	"bufio"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"talaria/shared/app/agent"
	"talaria/shared/app/declared"
	"talaria/shared/channel/telegram/telegramtest"
	"talaria/shared/config"
	"talaria/shared/store/embedded"
)

// served is the real `talaria serve`, between stand-ins for Telegram and a model. Its figures come from Linux's /proc.
type served struct {
	home     *config.Home
	telegram *telegramtest.Server
	process  *exec.Cmd
	hookURL  string
	updates  int64
}

// newServed lets in the owner and the accounts from 1000 on, and gives the home so many hosted agents.
func newServed(b *testing.B, binary string, model *instantModel, members, hosted int) *served {
	s := &served{telegram: telegramtest.New(b), home: &config.Home{Declared: declared.All(), Dir: b.TempDir()}}
	allowed := fmt.Sprint(ownerAccount)
	for n := range members {
		allowed += fmt.Sprint(",", 1000+n)
	}
	s.home.Process = config.Env{
		"TALARIA_HOME": s.home.Dir, "AWS_EC2_METADATA_DISABLED": "true", "TALARIA_MODEL": "custom:instant", "OPENAI_BASE_URL": model.URL + "/v1",
		"TELEGRAM_ALLOWED_USERS": allowed, "TALARIA_OWNER": fmt.Sprint("telegram:", ownerAccount),
	}
	maps.Copy(s.home.Process, s.telegram.Env())
	settings := []byte(pricedModel + "\ncron: {max_jobs: 1000}\nbudget: {messages_per_minute: 100000, daily_usd: 100}")
	must(b, os.WriteFile(filepath.Join(s.home.Dir, "config.yaml"), settings, 0o600))
	for n := range hosted {
		dir := s.home.AgentDir(fmt.Sprint("agent", n))
		must(b, os.MkdirAll(dir, 0o700))
		must(b, os.WriteFile(filepath.Join(dir, "config.yaml"), settings, 0o600))
		must(b, os.WriteFile(filepath.Join(dir, ".env"), fmt.Appendf(nil, "BRAVE_API_KEY=search-key-%020d\nFAL_KEY=image-key-%020d\n", n, n), 0o600))
	}
	s.process = exec.Command(binary, "serve", "--listen", "127.0.0.1:0") //nolint:noctx // stop ends it.
	for name, value := range s.home.Process {
		s.process.Env = append(s.process.Env, name+"="+value)
	}
	out, err := s.process.StdoutPipe()
	must(b, err)
	must(b, s.process.Start())
	b.Cleanup(s.stop)
	line, err := bufio.NewReader(out).ReadString('\n')
	must(b, err)
	s.hookURL = strings.TrimSpace(strings.TrimPrefix(line, "Listening on ")) + "/hooks/main/telegram"
	return s
}

func (s *served) stop() {
	_, _ = s.process.Process.Signal(syscall.SIGTERM), s.process.Wait() // It may have been stopped already.
}

// agent opens an agent beside the server, as the command line does.
func (s *served) agent(b *testing.B, name string) *agent.Agent {
	db, err := embedded.Open(s.home.Database())
	must(b, err)
	b.Cleanup(func() { must(b, db.Close()) })
	db.Secrets = s.home
	a, err := agent.NewHost(agent.Options{Store: db.Store, Configs: s.home, Log: slog.New(slog.DiscardHandler)}).Agent(b.Context(), name)
	must(b, err)
	return a
}

func (s *served) post(b *testing.B, account int64, text string) {
	s.updates++
	telegramtest.Text(s.updates, account, text).Post(b, s.hookURL)
}

// turn sends the owner's message, and waits for the next reply to anyone.
func (s *served) turn(b *testing.B, text string) {
	sent := s.telegram.Calls("sendMessage")
	s.post(b, ownerAccount, text)
	s.telegram.Wait(b, "a reply", func() bool { return s.telegram.Calls("sendMessage") > sent })
}

// arrival is when a chat first shows a text.
func (s *served) arrival(b *testing.B, account int64, text string) <-chan time.Time {
	arrived := make(chan time.Time, 1)
	go func() {
		for ; b.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			for _, message := range s.telegram.Containing(text) {
				if message.Chat == account {
					arrived <- time.Now()
					return
				}
			}
		}
	}()
	return arrived
}

// cpu is the time that the server has spent on a processor.
func (s *served) cpu(b *testing.B) time.Duration {
	const userField, tick = 13, 10 * time.Millisecond
	var user, system int64
	_, err := fmt.Sscan(strings.Join(strings.Fields(s.proc(b, "stat"))[userField:], " "), &user, &system)
	must(b, err)
	return time.Duration(user+system) * tick
}

func (s *served) peakMegabytes(b *testing.B) float64 {
	var kibibytes float64
	_, peak, _ := strings.Cut(s.proc(b, "status"), "VmHWM:")
	_, err := fmt.Sscan(peak, &kibibytes)
	must(b, err)
	return kibibytes * 1024 / 1e6
}

func (s *served) proc(b *testing.B, file string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", s.process.Process.Pid, file))
	must(b, err)
	return string(text)
}
