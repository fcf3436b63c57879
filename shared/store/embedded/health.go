package embedded

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
)

// errDamaged is damage that SQLite reports as a finding, or would pass over in silence.
var errDamaged = errors.New("it fails its check")

// logError means that the file and its write-ahead log do not belong together. It holds its own remedy.
type logError string

func (e logError) Error() string { return string(e) }

// sizeOf is -1 for a file that is missing.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return -1
	}
	return info.Size()
}

// checkLog runs before SQLite opens the file, because that would discard a log with no database,
// do without a missing log, and write a stale one over newer data.
func (db *DB) checkLog() error {
	log, index := db.path+"-wal", db.path+"-shm"
	switch size := sizeOf(log); {
	// SQLite makes the log before its index, and removes it after.
	case size < 0 && sizeOf(index) >= 0 && sizeOf(log) < 0:
		return logError(fmt.Sprintf("its log, which holds the newest writes, is missing (put %s back, or delete %s to go on without them)", log, index))
	case size <= 0:
		return nil
	case sizeOf(db.path) <= 0:
		return logError(fmt.Sprintf("it is missing or empty, but its log is there (put it back, or move %s and %s aside to start afresh)", log, index))
	}
	// The file is read first, since another process may be adding to both.
	alone := db.lastSignal("immutable=1")
	if withLog := db.lastSignal("mode=ro"); withLog >= 0 && withLog < alone {
		return logError(fmt.Sprintf("its log is older than it is, and would undo newer writes (move %s and %s aside)", log, index))
	}
	return nil
}

// lastSignal reads, changing nothing, a number that grows with each message. It is -1 if that cannot be done.
func (db *DB) lastSignal(options string) (id int64) {
	reader, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: db.path, RawQuery: options}).String())
	if err != nil {
		return -1
	}
	defer reader.Close()
	if reader.QueryRowContext(context.Background(), "SELECT coalesce(max(seq), 0) FROM sqlite_sequence").Scan(&id) != nil {
		return -1
	}
	return id
}

// Check reads the whole file, and reports damage that ordinary use would come upon only later.
func (db *DB) Check(ctx context.Context) error {
	var finding string
	err := db.sql.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&finding)
	if err == nil && finding != "ok" {
		err = fmt.Errorf("%w: %s", errDamaged, strings.Join(strings.Fields(finding), " "))
	}
	return db.explain(err)
}

// Shrink rewrites the file without its free pages. Other writers wait meanwhile.
func (db *DB) Shrink(ctx context.Context) error {
	_, err := db.sql.ExecContext(ctx, "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
	return db.explain(err)
}
