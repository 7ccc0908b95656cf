package view

// SignatureQuery asks about one signature.
type SignatureQuery struct {
	Filter
	ID string `path:"id" doc:"A signature's id, present or former"`
}

// SignaturePage is a signature with its history.
type SignaturePage struct {
	ID        string  `json:"id" doc:"The present id"`
	Title     string  `json:"title"`
	Component *string `json:"component"`
	Bugs      []Bug   `json:"bugs"`
}
