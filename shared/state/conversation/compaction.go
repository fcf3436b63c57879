package conversation

// Compaction asks for a shorter context.
type Compaction struct {
	Scene
	Context
	// Tokens is the context's size and Window the model's.
	Tokens, Window int
	// Overflowed means that the model has refused the context as it is.
	Overflowed bool
	// Asked means that a person wants it done now, with an eye to Focus.
	Asked bool
	Focus string
}

// Compacted is the outcome of a Compaction.
type Compacted struct {
	// Entries replace the context's. Nil leaves it as it is.
	Entries []Entry
	// Notes are set in the session either way.
	Notes Notes
}
