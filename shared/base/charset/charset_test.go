package charset

import "testing"

func TestATieBetweenCharsetsAlwaysGoesToLatin1(t *testing.T) {
	// Latin-2 fits these bytes as well, and reads the à as ŕ.
	for range 500 {
		if got := Decode([]byte("<p>Un caf\xe9 \xe0 No\xebl"), "text/html"); got != "<p>Un café à Noël" {
			t.Fatalf("Decode = %q", got)
		}
	}
}

func TestLegacyTextIsReadAndItsEncodingNamed(t *testing.T) {
	for name, text := range map[string]string{
		"utf-8":        "a — b, and the rest is English",
		"utf-16be":     "A=1\nB=café\n",
		"windows-1251": "Имя;Город;Сумма\nИван Петров;Москва;1200\n",
		"windows-1252": "Article;Prix\nCafé crème;3 €\nThé à la menthe;2 €\nL’addition;5 €\n",
		"shift_jis":    "日付,内容,金額\n2026/03/01,コンビニでお買い物,450\n",
		"gb18030":      "姓名,城市,金额\n张伟,北京,1200\n王芳,上海,340\n",
	} {
		saved, err := Named(name)
		if err != nil {
			t.Fatal(err)
		}
		data, _ := saved.NewEncoder().Bytes([]byte(text))
		if got := Of(data, ""); got.Name != name || got.Decode(data) != text {
			t.Errorf("%s was read as %s: %q", name, got.Name, got.Decode(data))
		}
	}
}

func TestAStatedEncodingCountsUnlessTheBytesSayOtherwise(t *testing.T) {
	for _, tc := range []struct{ data, stated, want string }{
		{"\xa3\xf3d\x9f", "CP1250", "Łódź"},
		{"café", "iso-8859-1", "café"},
		{"name\ncafé\x00\n", "", "name\ncafé\x00\n"},
		{"\xff\xfe\xe9\x00", "windows-1252", "é"},
		{"\x1b$BEl5~\x1b(B", "iso-2022-jp", "東京"},
	} {
		if got := Decode([]byte(tc.data), tc.stated); got != tc.want {
			t.Errorf("Decode(%q, %q) = %q, want %q", tc.data, tc.stated, got, tc.want)
		}
	}
}
