package api

func (a *api) signatureRoutes() {
	get(a, route{"/signatures", "list-signatures", "Signatures", "List signatures, those that led the most runs first"}, a.Report.Signatures)
	get(a, route{"/signatures/{id}", "get-signature", "Signatures", "Get a signature with its history and bugs"}, a.Report.Signature)
}
