package config

import "fmt"

// Choose returns the profile that --profile names, or an error that lists the others.
func Choose(profiles []Profile, name string) (Profile, error) {
	var names []string
	for _, profile := range profiles {
		if profile.Name == name {
			return profile, nil
		}
		names = append(names, profile.Name)
	}
	return Profile{}, fmt.Errorf("there is no profile %q; --profile may be one of %q", name, names)
}
