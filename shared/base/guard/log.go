package guard

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
)

// LogHandler passes messages and values through redact before next sees them.
func LogHandler(next slog.Handler, redact func(string) string) slog.Handler {
	return logHandler{next, redact}
}

type logHandler struct {
	next   slog.Handler
	redact func(string) string
}

func (h logHandler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.next.Enabled(ctx, level)
}

func (h logHandler) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, h.redact(record.Message), record.PC)
	record.Attrs(func(attr slog.Attr) bool {
		clean.AddAttrs(h.clean(attr))
		return true
	})
	return h.next.Handle(ctx, clean)
}

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return logHandler{h.next.WithAttrs(h.cleanAll(attrs)), h.redact}
}

func (h logHandler) WithGroup(name string) slog.Handler {
	return logHandler{h.next.WithGroup(name), h.redact}
}

func (h logHandler) cleanAll(attrs []slog.Attr) []slog.Attr {
	clean := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		clean[i] = h.clean(attr)
	}
	return clean
}

func (h logHandler) clean(attr slog.Attr) slog.Attr {
	switch value := attr.Value.Resolve(); value.Kind() {
	case slog.KindGroup:
		return slog.GroupAttrs(attr.Key, h.cleanAll(value.Group())...)
	case slog.KindString, slog.KindAny:
		if data, ok := value.Any().([]byte); ok {
			return slog.String(attr.Key, h.redact(string(data)))
		}
		return slog.String(attr.Key, h.redact(fmt.Sprint(value.Any())))
	default:
		return attr
	}
}

// Following returns a function that redacts whatever secrets lists at the time of the call.
// It builds a redactor only when the list changes, so secrets must never alter one that it has returned.
func Following(secrets func() []string) func(string) string {
	type built struct {
		from []string
		*Redactor
	}
	var latest atomic.Pointer[built]
	return func(text string) string {
		now, known := secrets(), latest.Load()
		if known == nil || !slices.Equal(now, known.from) {
			known = &built{now, NewRedactor(now...)}
			latest.Store(known)
		}
		return known.Redact(text)
	}
}
