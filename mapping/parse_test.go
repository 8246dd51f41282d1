package mapping

import (
	"testing"

	"github.com/berglift/berglift/change"
)

func TestDecimalsAreNeverRounded(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0.00", "-0.000": "0.00", "+.5": "0.50", "007.10": "7.10", "-999.99": "-999.99", "1e2": "100.00", "120E-3": "0.12",
		"1000": "", "0.001": "", "1e3": "", "1e999999": "", "": "", ".": "", "-+1": "", "1,5": "", "1 000": "", "NaN": "", "1.2.3": "",
	} {
		got := ""
		if number, fits := parseDecimal([]byte(text), change.Type{Precision: 5, Scale: 2}); fits {
			got = number.ToString(2)
		}
		if got != want {
			t.Errorf("%q reads %q, want %q", text, got, want)
		}
	}
}

func TestTimesThatWouldLoseSomethingDoNotFit(t *testing.T) {
	for _, text := range []string{"24:00:00", "10:00:00.1234567", "10:00:00,1234567", "10:00:00+02", "-01:00:00", "23:59:60"} {
		if _, fits := parseTime([]byte(text)); fits {
			t.Errorf("%q fits", text)
		}
	}
}
