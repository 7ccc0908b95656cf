package view

// Bug is as much of a bug as other pages show beside a signature.
type Bug struct {
	Key    string  `json:"key"`
	URL    string  `json:"url"`
	Title  *string `json:"title"`
	Status *string `json:"status" doc:"Null when the tracker gave no details"`
	// DuplicateOf is the key at the end of the chain of duplicates.
	DuplicateOf *string `json:"duplicate_of"`
}
