package simorg

import (
	"strconv"
	"strings"
	"sync"
)

type city struct {
	name, state, country string
	latitude, longitude  float64
}

var (
	cities = []city{
		{"San Francisco", "CA", "United States", 37.7749, -122.4194},
		{"Austin", "TX", "United States", 30.2672, -97.7431},
		{"Chicago", "IL", "United States", 41.8781, -87.6298},
		{"New York", "NY", "United States", 40.7128, -74.006},
		{"Denver", "CO", "United States", 39.7392, -104.9903},
		{"Montréal", "QC", "Canada", 45.5019, -73.5674},
		{"London", "", "United Kingdom", 51.5072, -0.1276},
		{"München", "BY", "Germany", 48.1351, 11.582},
		{"Malmö", "", "Sweden", 55.605, 13.0038},
		{"São Paulo", "SP", "Brazil", -23.5558, -46.6396},
		{"Sydney", "NSW", "Australia", -33.8688, 151.2093},
		{"Singapore", "", "Singapore", 1.3521, 103.8198},
	}
	brands = strings.Fields(`Alder Amber Anchor Arbor Aspen Basalt Beacon Birch Bluff Cedar Cinder Cobalt Copper Delta
		Ember Fjord Flint Granite Harbor Hazel Heron Indigo Juniper Kestrel Larch Linden Maple Meadow Mesa Northgate
		Onyx Orchard Pine Prairie Quarry Ridge Saffron Slate Summit Tundra Vale Willow`)
	trades      = strings.Fields("Analytics Foods Freight Labs Logistics Media Metals Optics Robotics Systems Textiles Energy Health Capital")
	legalForms  = strings.Fields("Inc. LLC Ltd GmbH Group Partners")
	industries  = strings.Fields("Agriculture Banking Construction Education Energy Healthcare Manufacturing Media Retail Technology Transportation")
	streetKinds = strings.Fields("Street Avenue Road Way Lane")
	sources     = []string{"Web", "Referral", "Trade Show", "Partner", "Outbound"}
	firstNames  = strings.Fields("Aiko Amara Ana Björn Carlos Chen Dara Elif Farid Grace Hana Ivan José Kofi Lena Maya Noor Omar Priya Sam Tomás Wei Yara Zoë")
	lastNames   = strings.Fields("Abara Berg Castillo Dubois Eriksen Fischer García Haddad Ito Jensen Kim Larsson Müller Novak O'Brien Patel Rossi Silva Tanaka Walker")
	words       = strings.Fields(`the the the a to to and and of for with on in is was will they we their our next last after before
		customer account team budget renewal contract pricing proposal meeting call demo pilot rollout review legal security
		procurement finance support ticket invoice discount quarter month week asked agreed wants needs signed delayed
		approved expects prefers raised sent scheduled confirmed migration warehouse integration training licences seats
		region office partner competitor sponsor director manager timeline risk expansion upgrade usage report forecast
		follow-up, pending, however, again. soon. today. done. "urgent" café €12k Q3`)
)

// dice is a hash, from which a generated cell takes its choices.
type dice uint64

func (d *dice) below(n int) int {
	*d = dice(mix(uint64(*d), n))
	return int(uint64(*d)>>1) % n
}

func pick[T any](d *dice, from []T) T { return from[d.below(len(from))] }

func (d *dice) company() string {
	return pick(d, brands) + " " + pick(d, trades) + " " + pick(d, legalForms)
}

func (d *dice) street() string {
	return strconv.Itoa(1+d.below(999)) + " " + pick(d, brands) + " " + pick(d, streetKinds)
}

func (d *dice) phone() string {
	return "(" + strconv.Itoa(200+d.below(780)) + ") 555-0" + strconv.Itoa(100+d.below(100))
}

func (d *dice) domain() string { return strings.ToLower(pick(d, brands)+pick(d, trades)) + ".example" }

const (
	longestText = 131_072
	proseBytes  = 8 * longestText
)

var prose = sync.OnceValue(func() string {
	var text strings.Builder
	for d := dice(0); text.Len() < proseBytes+longestText; {
		text.WriteString(pick(&d, words) + " ")
		if d.below(60) == 0 {
			text.WriteString("\r\n")
		}
	}
	return text.String()
})

// text returns whole words, of a little under the given size.
func (d *dice) text(size int) string {
	cut := prose()[d.below(proseBytes):][:size]
	return strings.TrimSpace(cut[strings.IndexByte(cut, ' ')+1 : strings.LastIndexByte(cut, ' ')+1])
}
