package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/berglift/berglift/change"
	"github.com/berglift/berglift/mapping"
)

const (
	columnsKey  = "columns"
	maskName    = "mask"
	maskKeyName = "mask-key"
)

var columnSettings = []setting[mapping.Rule]{
	{name: "name", one: func(r *mapping.Rule, s string) (err error) { r.Name, err = parseColumn(s); return err }},
	{name: "type", one: func(r *mapping.Rule, s string) (err error) { r.Type, err = parseOverride(s); return err }},
	{name: maskName, one: parseMask},
}

// Mapping gives the rules for the columns of all tables.
func (c Config) Mapping() mapping.Settings {
	settings := mapping.Settings{Key: c.MaskKey, Rules: func(name change.Name) mapping.Rules { return c.Table(name).Rules }}
	for _, entry := range c.perTable {
		settings.Entries = append(settings.Entries, mapping.Entry{Name: entry.name.String(), Matches: entry.name.Match, Rules: entry.settings.Rules})
	}
	return settings
}

func (c Config) checkMaskKey() error {
	for _, entry := range c.perTable {
		if entry.settings.Rules.Hashes() && !c.MaskKey.IsSet() {
			return fmt.Errorf("table %s has a hashed column, which needs a secret key; set %s", entry.name, variableFor(maskKeyName))
		}
	}
	return nil
}

// parseColumns refuses an empty list, since a variable that came out empty
// would otherwise publish what it was meant to hold back.
func parseColumns(items []string) ([]string, error) {
	if len(items) == 0 {
		return nil, errors.New("the list is empty; name some columns, or leave the setting out")
	}
	return parseEach(items, parseColumn)
}

func (s section) columnRules() (map[string]mapping.Rule, error) {
	pairs, err := pairsOf(s.path, s.entries[columnsKey].value)
	if err != nil || len(pairs) == 0 {
		return nil, err
	}
	rules := map[string]mapping.Rule{}
	for _, p := range pairs {
		name, err := parseColumn(p.key.Value)
		if _, repeated := rules[name]; repeated {
			err = fmt.Errorf("column %q is already set; merge the two", name)
		} else if isNull(p.value) {
			err = fmt.Errorf("column %q has no settings; give it a name, type or mask, or remove it", name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", s.path, p.key.Line, err)
		}
		if rules[name], err = readColumnRule(s.path, p.value); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

func readColumnRule(path string, node *yaml.Node) (mapping.Rule, error) {
	keys, err := readSection(path, rejoinType(node), namesOf(columnSettings))
	if err != nil {
		return mapping.Rule{}, err
	}
	// To YAML, `mask: null` is no value at all.
	if mask := keys.entries[maskName].value; mask != nil && isNull(mask) {
		mask.Tag = "!!str"
	}
	rule, err := resolve(layers{file: keys}, columnSettings)
	switch {
	case err != nil:
	case keys.has(maskName) && rule.Mask == "" && !rule.Release:
		err = fmt.Errorf("%s: it is empty; write hash, null or none", keys.origin(maskName))
	case rule.Mask == change.MaskHash && rule.Type.Kind != "" && rule.Type.Kind != change.String:
		err = fmt.Errorf("%s: a hash is a string; remove the type", keys.origin("type"))
	}
	return rule, err
}

// rejoinType mends {type: decimal(9,2)}, in which YAML takes "2)" for a key.
func rejoinType(node *yaml.Node) *yaml.Node {
	for i := 1; node.Kind == yaml.MappingNode && i+2 < len(node.Content); i += 2 {
		if value := node.Content[i]; isOpenCall(value.Value) && isNull(node.Content[i+2]) {
			value.Value += "," + node.Content[i+1].Value
			node.Content = slices.Delete(node.Content, i+1, i+3)
		}
	}
	return node
}

func parseMask(rule *mapping.Rule, text string) error {
	switch mask := change.Mask(strings.ToLower(text)); mask {
	case change.MaskHash, change.MaskNull:
		rule.Mask = mask
	case "none":
		rule.Release = true
	default:
		return badValue(text, "hash, null or none")
	}
	return nil
}

var decimalType = regexp.MustCompile(`^decimal\s*\(\s*(\d+)\s*,\s*(\d+)\s*\)$`)

func parseOverride(text string) (change.Type, error) {
	kind := change.Kind(strings.ToLower(text))
	if slices.Contains([]change.Kind{change.UUID, change.Time, change.Boolean, change.String}, kind) {
		return change.Type{Kind: kind}, nil
	}
	if match := decimalType.FindStringSubmatch(string(kind)); match != nil {
		precision, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi(match[2])
		if 1 <= precision && precision <= 38 && scale <= precision {
			return change.Type{Kind: change.Decimal, Precision: precision, Scale: scale}, nil
		}
	}
	return change.Type{}, badValue(text, "uuid, time, boolean, string, or decimal(p,s) with p up to 38 and s up to p")
}
