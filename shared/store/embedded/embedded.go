// Package embedded keeps the table, blobs, queue, timers and bus in one SQLite file.
//
// Several processes may share the file. Each write is synced before it is
// acknowledged, and workers exclude each other with file locks, which the
// system releases when a process dies; so a restart resumes at once.
package embedded

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"talaria/shared/store"
)

const schemaVersion = 1

// In items, times are NULL when unset. Large columns come last, so that reading the others skips them.
const schema = `
CREATE TABLE items (
	partition TEXT NOT NULL, sort TEXT NOT NULL,
	version INTEGER NOT NULL DEFAULT 0, count INTEGER NOT NULL DEFAULT 0,
	due_ms INTEGER, expires_s INTEGER, data BLOB,
	PRIMARY KEY (partition, sort));
CREATE INDEX items_by_due ON items (due_ms) WHERE due_ms IS NOT NULL;
CREATE INDEX items_by_expiry ON items (expires_s) WHERE expires_s IS NOT NULL;
CREATE TABLE blobs (name TEXT PRIMARY KEY, tag TEXT NOT NULL, size INTEGER NOT NULL, data BLOB);
CREATE TABLE signals (
	id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, body TEXT NOT NULL,
	ready_ms INTEGER NOT NULL, failures INTEGER NOT NULL DEFAULT 0);
CREATE INDEX signals_by_time ON signals (kind, ready_ms);`

// DB is an open database. Its Store has no Secrets: a home keeps those in its .env.
type DB struct {
	store.Store
	path string
	sql  *sql.DB
	// inUse keeps Salvage from moving the file away while this process writes to it.
	inUse *os.File
	// writer queues this process's changes, which SQLite would make sleep and retry.
	writer writer
	// queries holds the prepared form of each.
	queries sync.Map
	// knocks holds a channel for the body of each signal that this process is handling.
	knocks sync.Map
	// damage is the first that was met. It ends Serve, so that no more messages are taken in that could not be answered.
	damage atomic.Pointer[error]

	mu      sync.Mutex
	changed chan struct{} // closed and replaced when there may be something to deliver
}

// Open opens the database at path, creating it and its directory if need be.
func Open(path string) (*DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	db := &DB{path: path, changed: make(chan struct{}), writer: writer{turn: make(chan struct{}, 1), statements: map[string]*sql.Stmt{}}}
	db.Store = store.Store{Table: table{db}, Blobs: blobs{db}, Queue: signals{db}, Timers: signals{db}, Bus: signals{db}}
	if db.inUse, err = db.claim(syscall.LOCK_SH); err != nil {
		return nil, db.explain(err)
	}
	if err := db.open(); err != nil {
		_ = db.inUse.Close() // A failed migration has closed it already.
		return nil, db.explain(err)
	}
	return db, nil
}

// Close closes the database. Serve must have returned.
func (db *DB) Close() error {
	defer db.inUse.Close()
	return errors.Join(db.writer.close(), db.sql.Close())
}

func (db *DB) open() error {
	// SQLite does not wait for others while it switches a new file to WAL.
	unlock, err := db.lock("open", true)
	if err != nil {
		return err
	}
	defer unlock()
	if err := db.checkLog(); err != nil {
		return err
	}
	if err := createPrivate(db.path); err != nil {
		return err
	}
	const options = "_pragma=busy_timeout(30000)&_pragma=journal_mode(WAL)" +
		"&_pragma=synchronous(FULL)&_pragma=secure_delete(ON)&_pragma=journal_size_limit(8388608)"
	if db.sql, err = sql.Open("sqlite", (&url.URL{Scheme: "file", Path: db.path, RawQuery: options}).String()); err != nil {
		return err
	}
	// A connection costs memory and a reading of the schema, and readers beyond the cores gain nothing.
	connections := 1 + min(max(runtime.GOMAXPROCS(0), 2), 8)
	db.sql.SetMaxOpenConns(connections)
	db.sql.SetMaxIdleConns(connections)
	if db.writer.conn, err = db.sql.Conn(context.Background()); err != nil {
		return errors.Join(err, db.sql.Close())
	}
	if err := db.migrate(context.Background()); err != nil {
		return errors.Join(err, db.Close())
	}
	return nil
}

// createPrivate makes the file with mode 0600, which SQLite copies to its log.
// It never opens an existing file: closing that would drop this process's SQLite locks on it.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func (db *DB) migrate(ctx context.Context) error {
	var version int
	if err := db.writer.conn.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return err
	}
	if version > schemaVersion {
		return store.ErrNewerFormat
	}
	if version == schemaVersion {
		return nil
	}
	return db.writer.submit(ctx, func(w *writer) error {
		return w.exec(fmt.Sprintf("%s PRAGMA user_version = %d", schema, schemaVersion))
	})
}

// selectAll reads every row before it returns, so that callers hold no connection.
func selectAll[T any](ctx context.Context, db *DB, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	prepared, err := db.prepared(ctx, query)
	if err != nil {
		return nil, db.explain(err)
	}
	rows, err := prepared.QueryContext(ctx, args...)
	if err != nil {
		return nil, db.explain(err)
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		next, err := scan(rows)
		if err != nil {
			return nil, db.explain(err)
		}
		all = append(all, next)
	}
	return all, db.explain(rows.Err())
}

func (db *DB) prepared(ctx context.Context, query string) (*sql.Stmt, error) {
	known, ok := db.queries.Load(query)
	if !ok {
		fresh, err := db.sql.PrepareContext(ctx, query)
		if err != nil {
			return nil, err
		}
		if known, ok = db.queries.LoadOrStore(query, fresh); ok {
			_ = fresh.Close() // Another reader was first.
		}
	}
	return known.(*sql.Stmt), nil
}

// explain adds the file and the remedy to a failure. Answers such as a conflict pass through.
func (db *DB) explain(err error) error {
	if err == nil || isRefusal(err) {
		return err
	}
	code := 0
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code = failure.Code() & 0xff
	}
	problem := "failed"
	switch {
	case errors.Is(err, store.ErrNewerFormat):
		problem = "cannot be read"
	case errors.As(err, new(logError)):
		problem = "was not opened"
	case code == codes.SQLITE_FULL, errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		problem = "cannot grow because the disk is full (free some space; what was saved is intact)"
	case code == codes.SQLITE_IOERR:
		problem = "met a disk error (check that the disk is local, healthy and not full)"
	case code == codes.SQLITE_CORRUPT, code == codes.SQLITE_NOTADB, errors.Is(err, errDamaged):
		err = fmt.Errorf("the database %s is damaged (`talaria salvage` keeps all that can still be read; or restore a backup): %w", db.path, err)
		db.damage.CompareAndSwap(nil, &err)
		return err
	case code == codes.SQLITE_READONLY, code == codes.SQLITE_CANTOPEN, errors.Is(err, fs.ErrPermission),
		errors.Is(err, syscall.EROFS), errors.Is(err, syscall.ENOTDIR):
		problem = "cannot be written (fix its permissions, or set TALARIA_HOME to a writable directory)"
	case code == codes.SQLITE_BUSY:
		problem = "is locked by another program (close that and try again)"
	}
	return fmt.Errorf("the database %s %s: %w", db.path, problem, err)
}

// prefixEnd bounds the keys that start with prefix: the byte 0xff occurs in no UTF-8 text.
func prefixEnd(prefix string) string { return prefix + "\xff" }

func nullable(t time.Time, number func(time.Time) int64) sql.NullInt64 {
	return sql.NullInt64{Int64: number(t), Valid: !t.IsZero()}
}
