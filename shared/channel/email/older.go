package email

import (
	"regexp"
	"slices"
	"strings"
)

// Outlook and its like mark no lines of the mail that is answered, but start it with a rule or with its headers.

var (
	originalRule = regexp.MustCompile(`(?i)^[-\s]*-\s*(original message|исходное сообщение|ursprüngliche nachricht|message d['’]origine|mensaje original|` +
		`mensagem original|messaggio originale|oorspronkelijk bericht|原始邮件|邮件原件|元のメッセージ)\s*-[-\s]*$`)
	bareRule     = regexp.MustCompile(`^\s*(_{10,}|-{10,}|\* \* \*)\s*$`)
	labelledLine = regexp.MustCompile(`^[\s*]*(\pL[\pL ]{0,15}?)[\s*]*[:：]`)

	headerLabels = map[string][]string{
		"from":    strings.Fields("from von de van da od från fra от 发件人 寄件者 差出人"),
		"date":    append(strings.Fields("sent date gesendet datum envoyé enviado enviada fecha verzonden inviato data wysłano skickat sendt отправлено дата 发送时间 日期 送信日時"), "enviado el", "enviada em"),
		"to":      strings.Fields("to an à para aan a do till til кому 收件人 宛先"),
		"copy":    strings.Fields("cc копия 抄送"),
		"subject": strings.Fields("subject betreff objet asunto assunto onderwerp oggetto temat ämne emne тема 主题 件名"),
	}
)

// olderMailAt is where the older mail starts, or -1.
func olderMailAt(text string) int {
	lines, at := slices.Collect(strings.Lines(text)), 0
	for i, line := range lines {
		if originalRule.MatchString(line) || bareRule.MatchString(line) && isHeaderBlock(lines[i+1:], line[0] == '_') || labelOf(line) != "" && isHeaderBlock(lines[i:], false) {
			return at
		}
		at += len(line)
	}
	return -1
}

func labelOf(line string) string {
	if match := labelledLine.FindStringSubmatch(line); match != nil {
		for header, labels := range headerLabels {
			if slices.Contains(labels, strings.ToLower(match[1])) {
				return header
			}
		}
	}
	return ""
}

// isHeaderBlock tells a mail's headers from a journey's "From", "To" and "Date": they have a subject or an address too, or Outlook's rule above.
func isHeaderBlock(lines []string, ruled bool) bool {
	const maxBlockLines = 16
	block, strays := map[string]string{}, 0
	for i, line := range lines[:min(len(lines), maxBlockLines)] {
		header := labelOf(line)
		if header == "" && strings.TrimSpace(line) != "" {
			strays++ // It may be the rest of a header that was wrapped.
		}
		if block[header] != "" && strays == 0 && labelOf(lines[i-1]) != "" {
			return false // The block starts further down, and these lines are the writer's own.
		}
		if block[header] != "" || strays > min(len(block), 2) {
			break
		}
		if header != "" {
			block[header] = line
		}
	}
	return block["from"] != "" && block["date"] != "" && (ruled || block["subject"] != "" || strings.Contains(block["from"], "@"))
}
