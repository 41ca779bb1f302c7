package mirror

import gangfit "github.com/gangfit/gangfit/capi/go"

// A TableSource is a [Source] whose cards may name tables that are not built in.
type TableSource interface {
	// TemplateTables returns those tables by name. A name must always stand for the same table, and the tables
	// must not change within a session.
	TemplateTables() map[string]gangfit.TemplateTable
}

// tablesOf returns the source's own tables, if it has any.
func tablesOf(source Source) map[string]gangfit.TemplateTable {
	if source, hasTables := source.(TableSource); hasTables {
		return source.TemplateTables()
	}
	return nil
}
