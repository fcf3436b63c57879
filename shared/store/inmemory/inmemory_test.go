package inmemory_test

import (
	"testing"
	"time"

	"talaria/shared/store/inmemory"
	"talaria/shared/store/storetest"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(*testing.T) storetest.Subject {
		m := inmemory.New()
		return storetest.Subject{Store: m.Store, Take: func() storetest.Delivered {
			return storetest.Delivered{Doorbells: m.TakeDoorbells(), Alarms: m.TakeAlarms(time.Now()), Events: m.TakeEvents()}
		}}
	})
}
