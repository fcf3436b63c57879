package approval

import (
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// unknown stands for what only running the command would reveal.
	unknown  = "\ue000"
	maxDepth = 8
	maxWords = 256
)

// script is all that parsing a command found, nested commands included.
type script struct {
	calls                []call
	variables            map[string]string
	unreadable, recurses bool
	// dir is where the last cd led, and written holds what the script itself put in files.
	dir     string
	written map[string]string
	work    int
}

func parse(command string) *script {
	s := &script{variables: map[string]string{"HOME": "~", "TMPDIR": "~/.tmp", "IFS": " \t\n"}, written: map[string]string{}}
	s.add(command, 0)
	return s
}

func (s *script) add(command string, depth int) {
	if len(command) > maxCommandBytes {
		s.spend(maxWork)
	}
	if !s.spend(len(command)) {
		return
	}
	file, err := syntax.NewParser().Parse(shallow{strings.NewReader(command)}, "")
	if errors.Is(err, errTooComplex) {
		s.spend(maxWork)
	}
	if err != nil || depth > maxDepth {
		s.unreadable = true
		return
	}
	piped := map[*syntax.Stmt]bool{}
	s.walk(file, func(node syntax.Node) {
		switch node := node.(type) {
		case *syntax.BinaryCmd:
			if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
				s.eachStatement(node.Y, func(statement *syntax.Stmt) { piped[statement] = true })
			}
		case *syntax.Assign:
			s.assign(node)
		case *syntax.WordIter:
			s.variables[node.Name.Value] = unknown
		case *syntax.FuncDecl:
			s.recurses = s.recurses || s.forksItself(node)
		case *syntax.Stmt:
			s.statement(node, piped[node], depth)
		}
	})
}

func (s *script) eachStatement(root syntax.Node, visit func(*syntax.Stmt)) {
	s.walk(root, func(node syntax.Node) {
		if statement, ok := node.(*syntax.Stmt); ok {
			visit(statement)
		}
	})
}

// assign follows a variable for as long as it has only had one value.
func (s *script) assign(node *syntax.Assign) {
	if node.Name == nil || node.Value == nil {
		return
	}
	value := strings.Join(s.words(node.Value), " ")
	if _, set := s.variables[node.Name.Value]; set || len(value) > 1000 {
		value = unknown
	}
	s.variables[node.Name.Value] = value
}

func (s *script) forksItself(function *syntax.FuncDecl) bool {
	calls, background := 0, false
	s.eachStatement(function.Body, func(statement *syntax.Stmt) {
		background = background || statement.Background
		if c, ok := statement.Cmd.(*syntax.CallExpr); ok && len(c.Args) > 0 && function.Name != nil && c.Args[0].Lit() == function.Name.Value {
			calls++
		}
	})
	return calls > 0 && background
}

// words expands quotes, escapes, braces and known variables. It runs and reads nothing.
func (s *script) words(words ...*syntax.Word) []string {
	config := &expand.Config{
		Env: expand.FuncEnviron(func(name string) string {
			if value, ok := s.variables[name]; ok || strings.HasPrefix(name, "HOME ") {
				if !s.spend(len(value)) {
					return ""
				}
				return value
			}
			if among(name, "PYTHON NODE GO CC CXX MAKE JAVA PIP NPM CARGO") { // By custom each names its program.
				return strings.ToLower(name)
			}
			return unknown
		}),
		CmdSubst: func(w io.Writer, inner *syntax.CmdSubst) error {
			_, err := io.WriteString(w, substituted(inner))
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "/dev/fd/" + unknown, nil },
	}
	var fields []string
	for _, word := range words {
		if !s.expandable(word) {
			fields = append(fields, unknown)
			continue
		}
		count := 0
		for field, err := range expand.FieldsSeq(config, word) {
			if count++; err != nil || count > maxWords || !s.spend(len(field)+1) {
				fields = append(fields, unknown)
				break
			}
			fields = append(fields, field)
		}
	}
	return fields
}

// substituted is what a command's output is taken to be. Only that of a plain mktemp is known well enough.
func substituted(inner *syntax.CmdSubst) string {
	if len(inner.Stmts) == 1 {
		if c, ok := inner.Stmts[0].Cmd.(*syntax.CallExpr); ok && len(c.Args) > 0 && c.Args[0].Lit() == "mktemp" && (len(c.Args) == 1 || len(c.Args) == 2 && c.Args[1].Lit() == "-d") {
			return "~/.tmp/tmp"
		}
	}
	return unknown
}

// expandable pays for a word's braces, and leaves alone a substitution that could multiply a value.
func (s *script) expandable(word *syntax.Word) bool {
	const maxReplacement = 32
	braces, multiplies := 0, false
	s.walk(word, func(node syntax.Node) {
		if parameter, ok := node.(*syntax.ParamExp); ok && parameter.Repl != nil && parameter.Repl.With != nil {
			with := parameter.Repl.With.Lit()
			multiplies = multiplies || with == "" || len(with) > maxReplacement
		}
	})
	for _, part := range word.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			braces += strings.Count(literal.Value, "{")
		}
	}
	return s.spend(braces*braces) && !multiplies
}

func (s *script) statement(statement *syntax.Stmt, piped bool, depth int) {
	c := call{piped: piped}
	for _, redirect := range statement.Redirs {
		target := strings.Join(s.words(redirect.Word), " ")
		switch redirect.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			c.input = document(redirect.Hdoc)
		case syntax.WordHdoc:
			c.input = target
		case syntax.RdrIn, syntax.DplIn:
			c.reads = append(c.reads, target)
		default:
			c.writes = append(c.writes, target)
		}
	}
	var words []string
	if expression, ok := statement.Cmd.(*syntax.CallExpr); ok {
		words = s.words(expression.Args...)
	}
	s.run(c, words, depth)
}

func document(body *syntax.Word) string {
	var text strings.Builder
	if body != nil {
		for _, part := range body.Parts {
			if literal, ok := part.(*syntax.Lit); ok {
				text.WriteString(literal.Value)
			} else {
				text.WriteString(unknown)
			}
		}
	}
	return text.String()
}

// run records a call, and whatever it would start in its turn.
func (s *script) run(c call, words []string, depth int) {
	if !s.spend(1 + len(words) + len(c.input)) {
		return
	}
	if len(words) > 0 {
		c.name, c.args = strings.ToLower(path.Base(words[0])), words[1:]
	}
	c.dir, c.script = s.dir, scriptOf(c, words)
	s.calls = append(s.calls, c)
	s.followFiles(c, depth)
	switch valued, wraps := wrapperOptions(c.name); {
	case depth > maxDepth:
		s.unreadable = true
	case c.name == "command" && c.flag("vV"):
	case c.is("eval trap"):
		s.add(strings.Join(c.args, " "), depth+1)
	case c.is("watch"), c.is("env") && c.flag("S", "--split-string"):
		s.add(strings.Join(skipOptions(c.args, valued), " "), depth+1)
	case c.is("alias"), c.is("git") && c.has("-c"), c.is("tar"):
		for _, arg := range c.args {
			if command := commandSetting.FindStringSubmatch(c.name + " " + arg); command != nil {
				s.add(command[1], depth+1)
			}
		}
	case c.is("flock") && c.inline("c") == "":
		locked := skipOptions(c.args, "wE")
		s.run(call{}, locked[min(1, len(locked)):], depth+1)
	case c.is("uv poetry pipenv pdm conda bundle npm pnpm") && len(c.args) > 0 && among(c.args[0], "run exec"):
		s.run(call{piped: c.piped, input: c.input}, skipOptions(c.args[1:], "np"), depth+1)
	case c.is(shells + " su script flock"):
		s.add(c.input, depth+1)
		s.add(c.inline("c"), depth+1)
	case c.is("ssh"):
		remote := skipOptions(c.args, "bcEeFiJLlmOopRSW")
		s.add(strings.Join(remote[min(1, len(remote)):], " "), depth+1)
	case c.is("find"):
		for i, arg := range c.args {
			if slices.Contains([]string{"-exec", "-execdir", "-ok"}, arg) {
				s.run(call{}, c.args[i+1:], depth+1)
			}
		}
	case wraps:
		inner := skipOptions(c.args, valued)
		if c.is("timeout chroot taskset") {
			inner = inner[min(1, len(inner)):]
		}
		s.run(call{piped: c.piped, input: c.input}, inner, depth+1)
	}
}

// commandSetting matches a program and an argument of its that ends in a command.
var commandSetting = regexp.MustCompile(`(?s)^(?:alias [^=]+=|git alias\.[^=]+=!|tar --(?:to-command|checkpoint-action=exec)=)(.+)`)

// wrapperOptions says whether a program runs the command that follows it, and which of its options take a value.
func wrapperOptions(name string) (valued string, wraps bool) {
	valued, wraps = map[string]string{
		"sudo": "ugCDhpRT", "doas": "uC", "env": "uC", "nice": "n", "ionice": "cnp", "timeout": "sk", "xargs": "IEnPLsda", "stdbuf": "ioe",
		"exec": "a", "watch": "n", "time": "fo", "nohup": "", "setsid": "", "command": "", "builtin": "", "busybox": "", "chroot": "", "taskset": "",
		"parallel": "jI", "npx": "p", "strace": "eop", "unshare": "", "fakeroot": "",
	}[name]
	return valued, wraps
}

func skipOptions(args []string, valued string) []string {
	for len(args) > 0 {
		name, _, assigns := strings.Cut(args[0], "=")
		switch {
		case len(args) > 1 && len(args[0]) == 2 && args[0][0] == '-' && strings.Contains(valued, args[0][1:]):
			args = args[2:]
		case strings.HasPrefix(args[0], "-"), assigns && syntax.ValidName(name):
			args = args[1:]
		default:
			return args
		}
	}
	return nil
}
