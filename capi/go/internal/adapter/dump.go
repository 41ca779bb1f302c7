package adapter

import (
	"os"
	"path/filepath"
	"strings"

	"k8s.io/klog/v2"

	"github.com/gangfit/gangfit/capi/go/internal/adapter/planning"
	"github.com/gangfit/gangfit/capi/go/internal/adapter/translate"
)

// dumpIfAsked writes the scenario of a failed search, once for each value of the job's dump annotation.
func (c *Cycle) dumpIfAsked(search *planning.Search, result *planning.Result, history *jobHistory) {
	job := search.Job
	asked := job.Annotations[translate.DumpAnnotation]
	if asked == "" || asked == history.dumped || c.Config.DumpDir == "" || result.Request == nil {
		return
	}
	scenario, err := search.Dump(result)
	history.dumped = asked
	// No Kubernetes name has an underscore, so two jobs never share a file.
	path := filepath.Join(c.Config.DumpDir, strings.ReplaceAll(job.Name, "/", "_")+".json")
	if err == nil {
		err = os.WriteFile(path, scenario, 0o600)
	}
	if err != nil {
		klog.ErrorS(err, "gangfit could not write a dump", "job", job.Name)
		return
	}
	klog.InfoS("gangfit wrote a dump", "job", job.Name, "path", path)
}
