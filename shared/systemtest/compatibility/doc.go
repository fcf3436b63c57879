// Package compatibility holds only tests. They open what the first release stored and queued, and carry on from it.
//
// The files under testdata/format1 never change. If a test here fails, mend the code: users have data like this.
package compatibility
