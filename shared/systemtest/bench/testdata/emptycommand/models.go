//go:build modelsdks

package main

import (
	"context"
	"fmt"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
)

func callModels(ctx context.Context) {
	claude, gpt := anthropic.NewClient(), openai.NewClient()
	fmt.Println(claude.Messages.New(ctx, anthropic.MessageNewParams{}))
	fmt.Println(gpt.Chat.Completions.New(ctx, openai.ChatCompletionNewParams{}))
}
