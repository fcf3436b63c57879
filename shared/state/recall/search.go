package recall

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

const (
	// MaxHits is the most sessions that one search returns.
	MaxHits = 200
	// Only the messages of the best passages are scored, which is what keeps a large index quick.
	minCandidates = 24
	excerptLength = 300
	matchesKept   = 5
	// wordingWeight multiplies the score of a passage that holds the query word for word.
	wordingWeight = 2
)

// Search asks for sessions.
type Search struct {
	// Query is keywords, "phrases" or a whole question.
	Query string
	Limit int
	// Except leaves out that session's messages from the place ExceptFrom on, which the asker can see anyway.
	Except     string
	ExceptFrom int64
}

// Hit is a session that matches.
type Hit struct {
	SessionID string    `json:"session_id"`
	Title     string    `json:"title"`
	StartedAt time.Time `json:"started_at"`
	Excerpt   string    `json:"excerpt"`
	Score     float64   `json:"score"`
	Taint     string    `json:"taint,omitempty"`
	// Matches are its best messages, best first.
	Matches []Match `json:"matches"`
}

// Match is a message that matches.
type Match struct {
	Seq     int64  `json:"seq"`
	Excerpt string `json:"excerpt"`

	score float64
	// literal means that it holds the query as it was typed.
	literal bool
}

type candidate struct {
	Hit
	number int64
}

// search scores a session as the BM25 of its best passage plus that of the best message there.
func (x index) search(ctx context.Context, search Search) ([]Hit, error) {
	q, limit := parse(search.Query), min(cmp.Or(search.Limit, 3), MaxHits)
	if q.literal == "" {
		return nil, nil
	}
	candidates, err := x.candidates(ctx, q, max(minCandidates, 4*limit))
	if err == nil && len(candidates) > 0 {
		err = errors.Join(x.scoreMessages(ctx, q, search, candidates), x.openNamed(ctx, q, search, candidates))
	}
	if err != nil {
		return nil, err
	}
	return rank(q, candidates, limit), nil
}

func (x index) candidates(ctx context.Context, q query, count int) (map[int64]*candidate, error) {
	best, match := `SELECT rowid AS id, -bm25(passage_terms) AS score FROM passage_terms WHERE passage_terms MATCH ? ORDER BY score DESC, id DESC LIMIT ?`, q.match()
	if q.anyPhrase() == "" {
		// The query is all symbols, such as an emoji, and those are not in the term lists.
		best, match = fmt.Sprintf(`SELECT DISTINCT id / %d AS id, 0 AS score FROM messages WHERE instr(text, ?) ORDER BY 1 DESC LIMIT ?`, passageSize), q.literal
	} else if q.exact {
		count *= 10 // Most of them may lack the punctuation.
	}
	candidates := map[int64]*candidate{}
	return candidates, x.each(ctx, func(rows *sql.Rows) error {
		var c candidate
		var id, started int64
		err := rows.Scan(&id, &c.Score, &c.number, &c.SessionID, &c.Title, &started, &c.Taint)
		c.StartedAt, candidates[id] = time.Unix(started, 0).UTC(), &c
		return err
	}, `SELECT best.id, best.score, p.number, s.id, s.title, s.started, s.taint
		FROM (`+best+`) best JOIN passages p ON p.id = best.id JOIN sessions s ON s.id = p.session`, match, count)
}

func (x index) scoreMessages(ctx context.Context, q query, search Search, candidates map[int64]*candidate) error {
	ids, err := json.Marshal(slices.Collect(maps.Keys(candidates)))
	if err != nil {
		return err
	}
	statement, match := `SELECT message_terms.rowid, -bm25(message_terms), m.text FROM message_terms CROSS JOIN messages m ON m.id = message_terms.rowid
		WHERE message_terms MATCH ? AND message_terms.rowid / ? IN (SELECT value FROM json_each(?))`, q.anyPhrase()
	if match == "" {
		statement, match = `SELECT id, 0, text FROM messages WHERE instr(text, ?) AND id / ? IN (SELECT value FROM json_each(?))`, q.literal
	}
	return x.each(ctx, func(rows *sql.Rows) error {
		var id int64
		var m Match
		if err := rows.Scan(&id, &m.score, &m.Excerpt); err != nil {
			return err
		}
		c := candidates[id/passageSize]
		if m.Seq = c.number*passageSize + id%passageSize; c.SessionID == search.Except && m.Seq >= search.ExceptFrom {
			return nil
		}
		m.literal = (q.exact || q.wording) && strings.Contains(strings.ToLower(m.Excerpt), q.literal)
		c.Matches = append(c.Matches, m)
		return nil
	}, statement, match, passageSize, string(ids))
}

// openNamed lets its first message stand for a passage that matches only by its date or title.
func (x index) openNamed(ctx context.Context, q query, search Search, candidates map[int64]*candidate) error {
	for id, c := range candidates {
		if len(c.Matches) > 0 || c.SessionID == search.Except || !q.names(c.Hit) {
			continue
		}
		err := x.each(ctx, func(rows *sql.Rows) error {
			c.Matches = make([]Match, 1)
			return rows.Scan(&c.Matches[0].Seq, &c.Matches[0].Excerpt)
		}, `SELECT ?3 + id - ?1, text FROM messages WHERE id >= ?1 AND id < ?2 ORDER BY id LIMIT 1`, id*passageSize, (id+1)*passageSize, c.number*passageSize)
		if err != nil {
			return err
		}
	}
	return nil
}

// best puts the messages that hold the query as it was typed first, and then goes by score.
func best(a, b Match) int {
	switch {
	case a.literal == b.literal:
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.Seq, b.Seq))
	case a.literal:
		return -1
	default:
		return 1
	}
}

func rank(q query, candidates map[int64]*candidate, limit int) []Hit {
	sessions := map[string]Hit{}
	for _, c := range candidates {
		if len(c.Matches) == 0 {
			continue
		}
		top, other := slices.MinFunc(c.Matches, best), sessions[c.SessionID]
		if c.Score += top.score; top.literal {
			c.Score *= wordingWeight
		}
		c.Score = max(c.Score, other.Score)
		c.Matches = append(c.Matches, other.Matches...)
		sessions[c.SessionID] = c.Hit
	}
	hits := slices.SortedFunc(maps.Values(sessions), func(a, b Hit) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), strings.Compare(b.SessionID, a.SessionID))
	})
	literal := func(hit Hit) bool { return slices.MinFunc(hit.Matches, best).literal }
	if q.exact && slices.ContainsFunc(hits, literal) {
		hits = slices.DeleteFunc(hits, func(hit Hit) bool { return !literal(hit) })
	}
	hits = hits[:min(len(hits), limit)]
	for i := range hits {
		hit := &hits[i]
		slices.SortFunc(hit.Matches, best)
		hit.Matches = hit.Matches[:min(len(hit.Matches), matchesKept)]
		for j := range hit.Matches {
			hit.Matches[j].Excerpt = q.excerpt(hit.Matches[j].Excerpt, excerptLength)
		}
		hit.Excerpt = hit.Matches[0].Excerpt
	}
	return hits
}
