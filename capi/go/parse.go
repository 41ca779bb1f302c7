package gangfit

// #include "capi/gangfit.h"
import "C"

// ParseLinkMatrix reads the output of `nvidia-smi topo -m` as the Links of a node, one for each pair
// of GPUs. ids[i] names GPUi. An [ErrInvalidArgument] names the line and the cause.
func ParseLinkMatrix(text string, ids []string) ([]DeviceLink, error) {
	e := newEncoder()
	defer e.recycle()
	e.str(text)
	matrix := e.table()
	names := e.nameArray(ids)
	if e.err != nil {
		return nil, e.err
	}
	var document *C.char
	if err := takeError(C.gangfit_parse_link_matrix(matrix, e.table(), names, &document)); err != nil {
		return nil, err
	}
	var node struct {
		Links []DeviceLink `json:"links"`
	}
	err := decodeJSON(takeJSON(document), &node)
	return node.Links, err
}

// parse reads a text of one of the library's formats into value.
func parse(format C.uint32_t, text string, value any) error {
	e := newEncoder()
	defer e.recycle()
	e.str(text)
	if e.err != nil {
		return e.err
	}
	var document *C.char
	if err := takeError(C.gangfit_parse(format, e.table(), &document)); err != nil {
		return err
	}
	return decodeJSON(takeJSON(document), value)
}
