package document

import "testing"

func TestANumberIsShownAsItsFormatMeans(t *testing.T) {
	for _, tc := range []struct {
		number     float64
		code, want string
	}{
		{0.30000000000000004, "General", "0.3"},
		{123456789012, "", "123456789012"},
		{1234567, "00000", "1234567"},
		{5551234, "000-0000", "555-1234"},
		{2125551234, `\(000\)\ 000\-0000`, "(212) 555-1234"},
		{0.0725, "0.0%", "7.3%"},
		{1.005, "0.00", "1.01"},
		{0.5, ".00", "0.50"},
		{1234.5, `#,##0.00\ [$€-407]`, "1234.50 €"},
		{-12, `_("$"* #,##0_);[Red]("$"#,##0)`, "-$12"},
		{3, `0" days"`, "3 days"},
		{3, `General" kg"`, "3 kg"},
		{2_500_000, `0.0,,"M"`, "2500000"},
		{1.5, "# ?/?", "1.5"},
		{12345, "0.00E+00", "12345"},
		{7, "@", "7"},
		{46082, "mmmm yyyy", "March 2026"},
		{46082, "[$-409]dddd", "Sunday"},
		{46082, "m/d/yy", "2026-03-01"},
		{1.25, "[h]:mm", "30:00:00"},
		{-1, "yyyy-mm-dd", "-1"},
	} {
		if got := formatNumber(tc.number, tc.code, false); got != tc.want {
			t.Errorf("%v as %s = %q, want %q", tc.number, tc.code, got, tc.want)
		}
	}
}
