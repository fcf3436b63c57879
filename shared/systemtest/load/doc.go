// Package load holds only tests. They run many whole agents on the embedded store while workers, storage,
// the model and the platform fail at random, and they count what a turn would cost on AWS.
package load
