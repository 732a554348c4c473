package tabletest

import "math/rand/v2"

// MaxTextBytes is past every length at which the dictionary changes its method.
const MaxTextBytes = 70

// Text returns a string of 0 to MaxTextBytes bytes. Half of them are ASCII, and
// the others have one wider character, anywhere, if it fits.
func Text(random *rand.Rand) string {
	text := make([]byte, random.IntN(MaxTextBytes+1))
	for i := range text {
		text[i] = byte(random.IntN(0x80))
	}
	if wide := [...]string{"", "", "", "é", "語", "🙂"}[random.IntN(6)]; len(wide) <= len(text) {
		copy(text[random.IntN(len(text)-len(wide)+1):], wide)
	}
	return string(text)
}
