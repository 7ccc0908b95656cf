package cluster

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/flaketrail/flaketrail/internal/artifact/buildlog"
	"github.com/flaketrail/flaketrail/internal/ci"
)

// PodsFile is the base name of the file that ReadPods understands.
const PodsFile = "pods.json"

const (
	maxPods       = 20_000
	maxPodBytes   = 2 << 20 // etcd stores no larger object
	maxContainers = 32
	maxName       = 253
	// maxPodText bounds the names and messages that are held of all pods.
	maxPodText = 8 << 20
)

// Pod is a pod as it was when the cluster's state was gathered.
type Pod struct {
	Namespace, Name string
	Containers      []Container
}

// Container is the state of one of a pod's containers, its init containers included.
type Container struct {
	Name string
	// Down says that it is not ready, and has not finished its work either.
	Down bool
	// Ended says that it is not running, so that its current log too ends with an exit.
	Ended bool
	// ExitCode, Reason and Message are of its latest exit, or else say why it cannot start.
	ExitCode        int
	Reason, Message string
}

// Crashed reports whether the container's latest exit was a failure.
func (c Container) Crashed() bool { return c.ExitCode != 0 || c.Reason == "CrashLoopBackOff" }

// CannotStart reports whether the kubelet cannot pull or create the container.
func (c Container) CannotStart() bool {
	return c.ExitCode == 0 && c.Message != "" && (strings.Contains(c.Reason, "Image") || strings.HasSuffix(c.Reason, "Error"))
}

// Broken reports whether the container was still failing at the end.
func (c Container) Broken() bool { return c.Down && (c.Crashed() || c.CannotStart()) }

// Broken reports whether one of the pod's containers is.
func (p Pod) Broken() bool { return slices.ContainsFunc(p.Containers, Container.Broken) }

// Down reports whether one of the pod's containers is.
func (p Pod) Down() bool {
	return slices.ContainsFunc(p.Containers, func(c Container) bool { return c.Down })
}

type podObject struct {
	Metadata struct{ Namespace, Name string }
	Status   struct{ InitContainerStatuses, ContainerStatuses []containerStatus }
}

type containerStatus struct {
	Name             string
	Ready            bool
	State, LastState struct{ Waiting, Terminated *containerState }
}

type containerState struct {
	ExitCode        int
	Reason, Message string
}

// ReadPods reads a list of pods one at a time, since a large cluster's is tens of megabytes.
func ReadPods(r io.Reader) (pods []Pod, err error) {
	in := &io.LimitedReader{R: r, N: maxPodBytes}
	list := json.NewDecoder(in)
	if _, err = list.Token(); err == io.EOF {
		return nil, ci.Errorf(ci.ErrInvalid, "it is empty: the cluster did not answer")
	}
	for key := json.Token(nil); err == nil && key != "items"; {
		if key, err = list.Token(); err == nil && key != "items" {
			err = list.Decode(new(json.RawMessage))
		}
	}
	if err == nil {
		_, err = list.Token()
	}
	for held := 0; err == nil && list.More(); {
		var o podObject
		in.N = maxPodBytes
		err = list.Decode(&o)
		pod, size := o.pod()
		if held += size; len(pods) == maxPods || held > maxPodText {
			return nil, ci.Errorf(ci.ErrTooLarge, "it holds more than %d pods, or %d MB of their names and messages", maxPods, maxPodText>>20)
		}
		pods = append(pods, pod)
	}
	if err == nil {
		_, err = list.Token() // a file that is cut off between two pods ends here
	}
	switch {
	case err != nil && in.N == 0:
		return nil, ci.Errorf(ci.ErrTooLarge, "one of its pods is larger than %d MB", maxPodBytes>>20)
	case err != nil:
		return nil, ci.Errorf(ci.ErrInvalid, "not a list of pods: %w", err)
	}
	return pods, nil
}

// pod also returns roughly how many bytes the result holds.
func (o podObject) pod() (pod Pod, size int) {
	keep := func(text string, limit int) string {
		text = strings.Clone(buildlog.Safe(buildlog.Cut(text, limit)))
		size += len(text) + 16
		return text
	}
	pod = Pod{Namespace: keep(o.Metadata.Namespace, maxName), Name: keep(o.Metadata.Name, maxName)}
	statuses := slices.Concat(o.Status.InitContainerStatuses, o.Status.ContainerStatuses)
	for _, s := range statuses[:min(len(statuses), maxContainers)] {
		last := cmp.Or(s.State.Terminated, s.LastState.Terminated, s.State.Waiting, &containerState{})
		finished := s.State.Terminated != nil && last.ExitCode == 0
		pod.Containers = append(pod.Containers, Container{
			Name: keep(s.Name, maxName), Down: !s.Ready && !finished, Ended: s.State.Terminated != nil || s.State.Waiting != nil,
			ExitCode: last.ExitCode, Reason: keep(last.Reason, maxName), Message: keep(last.Message, maxMessage),
		})
	}
	return pod, size
}
