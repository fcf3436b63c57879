package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/go-shiori/dom"
	"golang.org/x/net/html"

	"talaria/shared/base/htmltext"
	"talaria/shared/base/httpcall"
	"talaria/shared/config"
	"talaria/shared/tool/service"
)

// engine is a search service. It is used when the variable that it needs is set.
type engine struct {
	id, name, needs    string
	urlName, publicURL string
	// keyHeader carries the key; with none it goes as a bearer token.
	keyHeader string
	search    func(ctx context.Context, api service.API, query string, limit int) ([]hit, error)
}

func engines() []engine {
	return []engine{
		{"brave", "Brave Search", "BRAVE_SEARCH_API_KEY", "BRAVE_SEARCH_BASE_URL", "https://api.search.brave.com", "X-Subscription-Token", brave},
		{"tavily", "Tavily", "TAVILY_API_KEY", "TAVILY_BASE_URL", "https://api.tavily.com", "", tavily},
		{"exa", "Exa", "EXA_API_KEY", "EXA_BASE_URL", "https://api.exa.ai", "X-Api-Key", exa},
		{"firecrawl", "Firecrawl", "FIRECRAWL_API_KEY", "FIRECRAWL_API_URL", "https://api.firecrawl.dev", "", firecrawl},
		{"searxng", "SearXNG", "SEARXNG_URL", "SEARXNG_URL", "", "", searxng},
		{"duckduckgo", "DuckDuckGo", "", "DUCKDUCKGO_BASE_URL", "https://html.duckduckgo.com", "", duckDuckGo},
	}
}

func (e engine) configured(env config.Env) bool {
	selfHosted := e.id == "firecrawl" && env[e.urlName] != ""
	return e.needs == "" || env[e.needs] != "" || selfHosted
}

func (e engine) api(env config.Env, client *http.Client) service.API {
	api := service.API{Name: e.name, BaseURL: cmp.Or(env[e.urlName], e.publicURL), KeyName: e.needs, Client: client}
	switch {
	case e.keyHeader != "":
		api.Header = http.Header{e.keyHeader: {env[e.needs]}, "Accept": {"application/json"}}
	case e.needs != "" && e.needs != e.urlName:
		api.Header = httpcall.Bearer(env[e.needs])
	}
	return api
}

// searchRequest holds the fields of Tavily, Exa and Firecrawl, each of which has its own name for the limit.
type searchRequest struct {
	Contents   map[string]map[string]int `json:"contents,omitempty"`
	Limit      int                       `json:"limit,omitempty"`
	MaxResults int                       `json:"max_results,omitempty"`
	NumResults int                       `json:"numResults,omitempty"`
	Query      string                    `json:"query"`
}

// listing is the form of answer that Tavily, Exa and SearXNG share.
type listing struct {
	Results []struct{ Title, URL, Description, Content, Text string }
}

func hitsOf(found listing, err error) ([]hit, error) {
	var hits []hit
	for _, r := range found.Results {
		hits = append(hits, hit{Title: r.Title, URL: r.URL, Description: cmp.Or(r.Description, r.Content, r.Text)})
	}
	return hits, err
}

func brave(ctx context.Context, api service.API, query string, limit int) ([]hit, error) {
	values := url.Values{"q": {query}, "count": {strconv.Itoa(limit)}}
	found, err := service.Decode[struct{ Web listing }](api.Get(ctx, "/res/v1/web/search?"+values.Encode()))
	for i, r := range found.Web.Results {
		found.Web.Results[i].Title, found.Web.Results[i].Description = withoutTags(r.Title), withoutTags(r.Description)
	}
	return hitsOf(found.Web, err)
}

func tavily(ctx context.Context, api service.API, query string, limit int) ([]hit, error) {
	return hitsOf(service.Decode[listing](api.PostJSON(ctx, "/search", searchRequest{Query: query, MaxResults: limit})))
}

func exa(ctx context.Context, api service.API, query string, limit int) ([]hit, error) {
	contents := map[string]map[string]int{"text": {"maxCharacters": 600}}
	return hitsOf(service.Decode[listing](api.PostJSON(ctx, "/search", searchRequest{Query: query, NumResults: limit, Contents: contents})))
}

func firecrawl(ctx context.Context, api service.API, query string, limit int) ([]hit, error) {
	found, err := service.Decode[struct{ Data struct{ Web []hit } }](api.PostJSON(ctx, "/v2/search", searchRequest{Query: query, Limit: limit}))
	return found.Data.Web, err
}

func searxng(ctx context.Context, api service.API, query string, _ int) ([]hit, error) {
	api.KeyName = "that search.formats in its settings.yml includes json"
	return hitsOf(service.Decode[listing](api.Get(ctx, "/search?"+url.Values{"q": {query}, "format": {"json"}}.Encode())))
}

func duckDuckGo(ctx context.Context, api service.API, query string, _ int) ([]hit, error) {
	const remedy = "Tell the user that a key such as BRAVE_SEARCH_API_KEY or TAVILY_API_KEY makes search dependable. " +
		"Meanwhile web_extract can read news sites and feeds that you know"
	blocked := errors.New("DuckDuckGo blocked this search as automated. " + remedy)
	response, err := api.Get(ctx, "/html/?"+url.Values{"q": {query}}.Encode())
	if refusal, ok := errors.AsType[*service.StatusError](err); ok && refusal.Status < http.StatusInternalServerError {
		return nil, blocked
	}
	if err != nil {
		return nil, fmt.Errorf("%w. %s", err, remedy)
	}
	page, err := html.Parse(bytes.NewReader(response.Body))
	if err != nil {
		return nil, fmt.Errorf("read DuckDuckGo's page: %w", err)
	}
	var hits []hit
	for _, result := range dom.QuerySelectorAll(page, ".result:not(.result--ad)") {
		if link := dom.QuerySelector(result, "a.result__a"); link != nil {
			hits = append(hits, hit{Title: dom.TextContent(link), URL: unwrap(dom.GetAttribute(link, "href")), Description: textAt(result, ".result__snippet")})
		}
	}
	// A page that neither lists results nor says that there are none is some kind of challenge.
	if len(hits) == 0 && (response.Status != http.StatusOK || dom.QuerySelector(page, ".no-results, .result--no-result") == nil) {
		return nil, blocked
	}
	return hits, nil
}

// unwrap takes the destination out of DuckDuckGo's redirecting link.
func unwrap(link string) string {
	if address, err := url.Parse(link); err == nil && address.Query().Has("uddg") {
		return address.Query().Get("uddg")
	}
	return link
}

func textAt(node *html.Node, selector string) string {
	if found := dom.QuerySelector(node, selector); found != nil {
		return squeeze(dom.TextContent(found))
	}
	return ""
}

func withoutTags(fragment string) string {
	text, err := htmltext.Plain(fragment)
	if err != nil {
		return fragment
	}
	return squeeze(text)
}
