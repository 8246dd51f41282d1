package apply

import "github.com/berglift/berglift/lake"

// NewSpillingOutput is NewOutput with almost no memory to sort in.
func (m *Merger) NewSpillingOutput() *Output { return m.newOutput(lake.FileOptions{Sorted: true}, 1) }
