// Package cluster reads what a run gathered from its cluster: ClusterVersion,
// ClusterOperators, MachineConfigPools, Nodes, Pods, node journals and pods' logs.
// All text that it returns is redacted.
package cluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/ci"
)

const (
	maxFile    = 16 << 20
	maxObjects = 100_000 // JSON objects in a file, each of which takes more memory than its text
	maxMessage = 4 << 10
)

// Source says which kind of object reports a problem.
type Source uint8

// The sources of a problem, from the root of a cascade to its tip.
const (
	Unit     Source = iota // a systemd unit that failed and stayed so
	Daemon                 // a node's machine-config daemon
	Pool                   // a MachineConfigPool
	Node                   // a node that is not ready
	Operator               // a ClusterOperator
	Version                // the version operator, which only passes on what others say
)

// Problem is something that was still wrong when the cluster's state was gathered.
type Problem struct {
	Source Source
	Name   string // of the node, pool or operator
	Text   string
	Since  time.Time // zero if unknown
}

// Update is an entry in the ClusterVersion's history. The first is the install.
type Update struct {
	Version    string
	Start, End time.Time
	Completed  bool
}

// State is what one file says.
type State struct {
	Problems   []Problem
	Settled    []string // operators that are neither in trouble nor progressing
	Updating   []string // nodes that are not done with their update
	History    []Update // oldest first
	Namespaces []Namespace
}

// Namespace is one that an operator lists as its own.
type Namespace struct{ Operator, Name string }

// Files lists the base names of the files that Read understands.
var Files = []string{"clusterversion.json", "clusteroperators.json", "machineconfigpools.json", "nodes.json"}

type object struct {
	Metadata struct {
		Name        string
		Annotations struct {
			State  string `json:"machineconfiguration.openshift.io/state"`
			Reason string `json:"machineconfiguration.openshift.io/reason"`
		}
	}
	Status struct {
		Conditions     []condition
		RelatedObjects []struct{ Resource, Name string }
		History        []struct {
			State, Version              string
			StartedTime, CompletionTime time.Time
		}
	}
}

type condition struct {
	Condition
	LastTransitionTime time.Time
}

// Read reads one of Files, which holds a list or a single object.
func Read(base string, r io.Reader) (State, error) {
	var file struct {
		object
		Items []object
	}
	content, err := io.ReadAll(io.LimitReader(r, maxFile+1))
	switch {
	case err != nil:
		return State{}, err
	case len(content) > maxFile || bytes.Count(content, []byte("{")) > maxObjects:
		return State{}, ci.Errorf(ci.ErrTooLarge, "it holds more than %d MB or %d objects", maxFile>>20, maxObjects)
	case len(bytes.TrimSpace(content)) == 0:
		return State{}, ci.Errorf(ci.ErrInvalid, "it is empty: the cluster did not answer")
	}
	if err := json.Unmarshal(content, &file); err != nil {
		return State{}, ci.Errorf(ci.ErrInvalid, "not a Kubernetes object: %w", err)
	}
	if file.Metadata.Name != "" {
		file.Items = append(file.Items, file.object)
	}
	var s State
	for _, o := range file.Items {
		o.Metadata.Name = buildlog.Safe(o.Metadata.Name)
		switch base {
		case "clusterversion.json":
			s.addVersion(o)
		case "clusteroperators.json":
			s.addOperator(o)
		case "machineconfigpools.json":
			s.addPool(o)
		case "nodes.json":
			s.addNode(o)
		}
	}
	return s, nil
}

// is returns the first of the object's conditions, in the order given, that is
// as wanted. Each is written as Type=Status.
func (o object) is(wanted ...string) (condition, bool) {
	for _, w := range wanted {
		for _, c := range o.Status.Conditions {
			if c.Type+"="+c.Status == w {
				return c, true
			}
		}
	}
	return condition{}, false
}

func (s *State) add(source Source, o object, since time.Time, text string) {
	text = buildlog.Safe(buildlog.Cut(strings.TrimSpace(text), maxMessage))
	s.Problems = append(s.Problems, Problem{source, o.Metadata.Name, text, since})
}

func (s *State) addVersion(o object) {
	for _, h := range slices.Backward(o.Status.History) {
		s.History = append(s.History, Update{buildlog.Safe(h.Version), h.StartedTime, h.CompletionTime, h.State == "Completed"})
	}
	if c, ok := o.is("ReleaseAccepted=False", "Failing=True", "Progressing=True"); ok {
		s.add(Version, o, c.LastTransitionTime, c.Message)
	}
}

func (s *State) addOperator(o object) {
	for _, related := range o.Status.RelatedObjects {
		if related.Resource == "namespaces" {
			s.Namespaces = append(s.Namespaces, Namespace{o.Metadata.Name, buildlog.Safe(related.Name)})
		}
	}
	before := len(s.Problems)
	for _, bad := range []string{"Degraded=True", "Failing=True", "Available=False"} {
		if c, ok := o.is(bad); ok {
			s.add(Operator, o, c.LastTransitionTime, c.Text(o.Metadata.Name))
		}
	}
	if _, busy := o.is("Progressing=True"); !busy && len(s.Problems) == before {
		s.Settled = append(s.Settled, o.Metadata.Name)
	}
}

func (s *State) addPool(o object) {
	if c, ok := o.is("RenderDegraded=True", "NodeDegraded=True", "Degraded=True"); ok {
		s.add(Pool, o, c.LastTransitionTime, fmt.Sprintf("pool %s is degraded: %s", o.Metadata.Name, c.Message))
	}
}

func (s *State) addNode(o object) {
	daemon := o.Metadata.Annotations
	if daemon.State != "" && daemon.State != "Done" {
		s.Updating = append(s.Updating, o.Metadata.Name)
		if daemon.State != "Working" && daemon.Reason != "" {
			s.add(Daemon, o, time.Time{}, fmt.Sprintf("Node %s is reporting: %s", o.Metadata.Name, daemon.Reason))
		}
	}
	if c, ok := o.is("Ready=False", "Ready=Unknown"); ok {
		s.add(Node, o, c.LastTransitionTime, fmt.Sprintf("node %s is not ready: %s: %s", o.Metadata.Name, c.Reason, c.Message))
	}
}
