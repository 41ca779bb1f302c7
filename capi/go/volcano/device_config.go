package volcano

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	"volcano.sh/volcano/pkg/scheduler/api/devices/config"

	gangfit "github.com/gangfit/gangfit/capi/go"
	"github.com/gangfit/gangfit/capi/go/internal/adapter"
)

// A device plugin cuts cards as its ConfigMap says, and a record names an instance only by its place in that.
// So the ConfigMap's tables replace the built-in ones, which are all that the wire formats know.

const (
	deviceConfigKey     = "device-config.yaml"
	deviceConfigPeriod  = time.Minute
	deviceConfigTimeout = 2 * time.Second

	mebibyte  = 1 << 20
	migSuffix = " (MIG)" // of a model, as the wire formats have it
)

// deviceConfigMaps returns where the format's ConfigMap may be, in the order in which to look.
func deviceConfigMaps(format gangfit.WireFormat) []types.NamespacedName {
	const volcanos = "volcano-vgpu-device-config"
	places := []types.NamespacedName{{Namespace: "kube-system", Name: volcanos}, {Namespace: "volcano-system", Name: volcanos}}
	switch format {
	case gangfit.VolcanoVGPU:
		return places
	case adapter.AnyAscend:
		return slices.Insert(places, 0, types.NamespacedName{Namespace: "kube-system", Name: "hami-scheduler-device"})
	default:
		return nil
	}
}

// A deviceConfig is the tables of a ConfigMap. The zero value has none, which leaves the built-in ones.
type deviceConfig struct {
	text   string
	tables map[string]gangfit.TemplateTable // named by their content, since a cluster's tables cannot change
	byType []typeTable                      // the first that matches applies
	byChip map[gangfit.WireFormat]string
}

// A typeTable names the layouts of the MIG cards whose type contains a text.
type typeTable struct{ part, table string }

// refreshConfig reads the ConfigMap if that is due. After an error the last tables stay.
func (c *shareCache) refreshConfig(client kubernetes.Interface) {
	if time.Since(c.configReadAt) < deviceConfigPeriod {
		return
	}
	c.configReadAt = time.Now()
	text, err := fetchDeviceConfig(client, c.format)
	if err == nil && text != c.config.text {
		var read deviceConfig
		if read, err = parseDeviceConfig(text, c.format); err == nil {
			c.config, c.cards = read, sessionCache[*corev1.Node, []gangfit.Device]{}
			c.cards.nextSession()
		}
	}
	if err != nil {
		klog.ErrorS(err, "gangfit keeps its last tables, since it cannot read the device ConfigMap")
	}
}

// fetchDeviceConfig returns no text if there is no ConfigMap.
func fetchDeviceConfig(client kubernetes.Interface, format gangfit.WireFormat) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), deviceConfigTimeout)
	defer cancel()
	for _, place := range deviceConfigMaps(format) {
		found, err := client.CoreV1().ConfigMaps(place.Namespace).Get(ctx, place.Name, metav1.GetOptions{})
		if err == nil {
			return found.Data[deviceConfigKey], nil
		} else if !apierrors.IsNotFound(err) {
			return "", err
		}
	}
	return "", nil
}

// A deviceConfigFile is what the plugin uses of the ConfigMap. Its amounts of memory are in MiB.
type deviceConfigFile struct {
	NVIDIA struct {
		Factor int64 `json:"gpuMemoryFactor"`
		Kinds  []struct {
			Models  []string `json:"models"`
			Layouts []struct {
				Name      string             `json:"group"`
				Instances []gangfit.Template `json:"geometries"`
			} `json:"allowedGeometries"`
		} `json:"knownMigGeometries"`
	} `json:"nvidia"`
	VNPUs json.RawMessage `json:"vnpus"` // a list of chips, or an object with that list as its "configs"
}

// parseDeviceConfig returns the tables of one format, or an error if the core would refuse any of them.
func parseDeviceConfig(text string, format gangfit.WireFormat) (deviceConfig, error) {
	read := deviceConfig{text: text, tables: map[string]gangfit.TemplateTable{}, byChip: map[gangfit.WireFormat]string{}}
	var file deviceConfigFile
	err := yaml.Unmarshal([]byte(text), &file)
	if err == nil && format == adapter.AnyAscend {
		err = read.addSizes(file.VNPUs)
	} else if err == nil {
		read.addLayouts(&file)
	}
	if err != nil {
		return deviceConfig{}, err
	}
	trial, err := gangfit.NewCluster()
	if err != nil {
		return deviceConfig{}, err
	}
	defer trial.Close()
	return read, trial.Update(gangfit.Changes{TemplateTables: read.tables})
}

func (d *deviceConfig) addLayouts(file *deviceConfigFile) {
	for _, kind := range file.NVIDIA.Kinds {
		var table gangfit.TemplateTable
		for _, layout := range kind.Layouts {
			// Pods ask, and nodes register, in units of the factor.
			table.Layouts = append(table.Layouts, gangfit.Layout{Name: layout.Name, Instances: inBytes(layout.Instances, file.NVIDIA.Factor)})
		}
		for _, model := range kind.Models {
			d.byType = append(d.byType, typeTable{part: model, table: d.add(table)})
		}
	}
}

func (d *deviceConfig) addSizes(vnpus json.RawMessage) error {
	var wrapped struct {
		Configs []struct {
			Chip  string             `json:"commonWord"`
			Sizes []gangfit.Template `json:"templates"`
		} `json:"configs"`
	}
	if len(vnpus) > 0 && json.Unmarshal(vnpus, &wrapped.Configs) != nil {
		if err := json.Unmarshal(vnpus, &wrapped); err != nil {
			return err
		}
	}
	for _, each := range wrapped.Configs {
		if slices.Contains(ascendChips, each.Chip) && len(each.Sizes) > 0 {
			sizes := inBytes(each.Sizes, 1)
			slices.SortStableFunc(sizes, func(a, b gangfit.Template) int { return cmp.Compare(a.Memory, b.Memory) })
			d.byChip[formatOfChip(each.Chip)] = d.add(gangfit.TemplateTable{Sizes: sizes})
		}
	}
	return nil
}

func inBytes(templates []gangfit.Template, factor int64) []gangfit.Template {
	for i := range templates {
		templates[i].Memory = templates[i].Memory / max(factor, 1) * mebibyte
	}
	return templates
}

// add returns the name under which it has added the table.
func (d *deviceConfig) add(table gangfit.TemplateTable) string {
	digest := sha256.Sum256(fmt.Appendf(nil, "%#v", table))
	name := fmt.Sprintf("configured-%x", digest[:8])
	d.tables[name] = table
	return name
}

// readCards is ReadRegistration with the configured tables.
func (d *deviceConfig) readCards(format gangfit.WireFormat, node *corev1.Node) ([]gangfit.Device, error) {
	annotations, tableOf := node.Annotations, map[string]string{}
	if format == gangfit.VolcanoVGPU && len(d.byType) > 0 {
		// The format refuses a MIG card of a type that it does not know, so it is not told the mode.
		records := strings.Split(annotations[config.VolcanoVGPURegister], ":")
		for i, record := range records {
			if fields := strings.Split(record, ","); len(fields) == 6 && fields[5] == "mig" {
				if at := slices.IndexFunc(d.byType, func(each typeTable) bool { return strings.Contains(fields[3], each.part) }); at >= 0 {
					tableOf[fields[0]], records[i] = d.byType[at].table, strings.Join(fields[:5], ",")
				}
			}
		}
		annotations = map[string]string{config.VolcanoVGPURegister: strings.Join(records, ":")}
	}
	cards, err := format.ReadRegistration(gangfit.WireNode{Annotations: annotations, Capacity: wireAmounts(node.Status.Capacity)})
	for i, card := range cards {
		if table := tableOf[card.ID]; table != "" {
			cards[i].Templates, cards[i].Model = table, card.Model+migSuffix
		} else if table := d.byChip[format]; table != "" {
			cards[i].Templates = table
		}
	}
	return cards, err
}

// tableOf returns the configured table of the card that a use names, if it has one.
func (d *deviceConfig) tableOf(cards []gangfit.Device, use gangfit.DeviceUse) (table gangfit.TemplateTable, card gangfit.Device, found bool) {
	if at := slices.IndexFunc(cards, func(each gangfit.Device) bool { return each.ID == use.ID }); at >= 0 {
		table, found = d.tables[cards[at].Templates]
		return table, cards[at], found
	}
	return table, card, false
}

// memoryOf returns the memory of the size or the instance that a use names, or 0 if it names none.
func memoryOf(table gangfit.TemplateTable, use gangfit.DeviceUse) int64 {
	for _, size := range table.Sizes {
		if size.Name == use.Template {
			return size.Memory
		}
	}
	for _, layout := range table.Layouts {
		if layout.Name != use.Template || use.Start == nil {
			continue
		}
		place := *use.Start
		for _, instance := range layout.Instances {
			if place -= max(instance.Count, 1); place < 0 {
				return instance.Memory
			}
		}
	}
	return 0
}

// inConfiguredTerms restates a holding of ReadAllocation, which has one share for each device, by the configured
// tables of its cards. Its record may have been written under other amounts.
func (d *deviceConfig) inConfiguredTerms(holding gangfit.WireHolding, cards []gangfit.Device) gangfit.WireHolding {
	if len(d.tables) == 0 {
		return holding
	}
	holding = gangfit.WireHolding{Shares: slices.Clone(holding.Shares), Devices: slices.Clone(holding.Devices)}
	for i, use := range holding.Devices {
		table, _, found := d.tableOf(cards, use)
		if !found {
			continue
		}
		if len(table.Sizes) > 0 {
			holding.Devices[i].Template = ""
			if at := slices.IndexFunc(table.Sizes, func(size gangfit.Template) bool { return size.Memory >= *holding.Shares[i].Memory }); at >= 0 {
				holding.Devices[i].Template = table.Sizes[at].Name
			}
		} else if memory := memoryOf(table, use); memory > 0 {
			holding.Shares[i].Memory = &memory
		}
	}
	return holding
}

// writeAllocation is WriteAllocation with the configured tables.
func (d *deviceConfig) writeAllocation(format gangfit.WireFormat, pod gangfit.WirePod, grant gangfit.WireGrant) (map[string]string, error) {
	cards := grant.Registered
	grant.Registered = slices.Clone(cards)
	for i, card := range cards {
		if _, isConfigured := d.tables[card.Templates]; isConfigured {
			grant.Registered[i].Templates = ""
		}
	}
	annotations, err := format.WriteAllocation(pod, grant)
	// For a card with no table the format has stated the amount that was asked for, and not the one that was given.
	for _, use := range grant.Devices {
		table, card, found := d.tableOf(cards, use)
		if !found {
			continue
		}
		id := use.ID
		if use.Start != nil {
			id += fmt.Sprintf("[%s-%d]", use.Template, *use.Start)
		}
		record := regexp.MustCompile(`((?:^|[:;])` + regexp.QuoteMeta(id) + `,[^,]*,)\d+`)
		for key, value := range annotations {
			annotations[key] = record.ReplaceAllString(value, fmt.Sprint("${1}", cmp.Or(memoryOf(table, use), card.Memory)/mebibyte))
		}
	}
	return annotations, err
}

// TemplateTables implements [mirror.TableSource].
func (s *source) TemplateTables() map[string]gangfit.TemplateTable {
	if s.sharing == nil {
		return nil
	}
	return s.sharing.config.tables
}
