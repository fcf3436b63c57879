//go:build !modelsdks

package main

import "context"

func callModels(context.Context) {}
