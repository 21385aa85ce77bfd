package telemetry

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mcpverdict/mcpverdict/service/internal/engine"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(namespace+"_"+name, help, labels, nil)
}

var (
	heldBytes          = describe("held_bytes", "Bytes of traffic that are held in memory.")
	heldBytesLimit     = describe("held_bytes_limit", "The most bytes of traffic that may be held.")
	sharedBytes        = describe("shared_bytes", "Held bytes that belong to no exchange, such as catalogs.")
	openStreams        = describe("open_streams", "ValidateStream and ext_proc calls under way.")
	openStreamsLimit   = describe("open_streams_limit", "The most streams that may be under way.")
	profileHeldBytes   = describe("profile_held_bytes", "Bytes that a profile's exchanges hold.", "profile")
	profileOpenStreams = describe("profile_open_streams", "A profile's streams under way.", "profile")
)

// WatchUsage adds the series of what traffic holds, which are read once for each scrape.
func (m *Metrics) WatchUsage(read func() engine.Usage) {
	m.Registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { m.collectUsage(read(), out) }))
}

func (m *Metrics) collectUsage(usage engine.Usage, out chan<- prometheus.Metric) {
	gauge := func(description *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, float64(value), labels...)
	}
	gauge(heldBytes, usage.HeldBytes)
	gauge(heldBytesLimit, usage.MaxHeldBytes)
	gauge(sharedBytes, usage.SharedBytes)
	gauge(openStreams, usage.Streams)
	gauge(openStreamsLimit, usage.MaxStreams)

	profiles := map[string]engine.ProfileUsage{unknownProfile: {}}
	if listed := m.listed.Load(); listed != nil {
		for _, name := range *listed {
			profiles[name] = engine.ProfileUsage{}
		}
	}
	for name, held := range usage.Profiles {
		profiles[cmp.Or(name, unknownProfile)] = held
	}
	for name, held := range profiles {
		gauge(profileHeldBytes, held.HeldBytes, name)
		gauge(profileOpenStreams, held.Streams, name)
	}
}
