// Command report joins the peers' rows into FOLDER/compare.json, draws FOLDER/compare.svg from that, and
// prints them as a Markdown table with the goals.
//
//	report FOLDER [ROWS.json...]
//
// With no rows it reads the compare.json that is there.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/gangfit/gangfit/bench/peers/result"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: report FOLDER [ROWS.json...]")
	}
	if err := report(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func report(folder string, files []string) error {
	joined := filepath.Join(folder, "compare.json")
	if len(files) == 0 {
		files = []string{joined}
	}
	var rows []result.Row
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		var more []result.Row
		if err := json.Unmarshal(text, &more); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		rows = append(rows, more...)
	}
	text, err := json.MarshalIndent(rows, "", "  ")
	if err != nil {
		return err
	}
	fmt.Print(table(rows))
	return errors.Join(os.WriteFile(joined, append(text, '\n'), 0o644),
		os.WriteFile(filepath.Join(folder, "compare.svg"), []byte(chart(rows)), 0o644))
}
