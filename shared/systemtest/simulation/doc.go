// Package simulation holds only tests. They run the real engine and outbox, alone and in a whole
// agent, on a store that can fail, stall, double or kill at every call, with a scripted model and
// a fake clock, and check the promises that Talaria makes.
package simulation
