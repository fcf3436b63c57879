package browser

import "talaria/shared/config"

// Variables declares the address of a browser that runs elsewhere.
func Variables() []config.Variable { return config.Service("BROWSER_CDP_URL") }
