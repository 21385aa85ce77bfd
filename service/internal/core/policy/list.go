package policy

import (
	"reflect"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// lazyList is a JSON array that is unpacked when an element is first needed. Its size needs none.
type lazyList struct {
	evaluation *Evaluation
	array      *member
	count      int
	elements   traits.Lister
}

var _ traits.Lister = (*lazyList)(nil)

// unpacked is empty if there is no room, and the request is then refused whatever the rule says.
func (l *lazyList) unpacked() traits.Lister {
	if l.elements != nil {
		return l.elements
	}
	const bytesPerPointer = 8
	var pointers []*member
	if array := l.array; l.evaluation.Keep(l.count * (bytesPerMember + bytesPerPointer)) {
		members := make([]member, 0, l.count)
		pointers = make([]*member, 0, l.count)
		for _, part := range array.text.Parts() {
			members = append(members, member{
				name: array.name, text: part, declaration: array.declaration.Element(), place: array.place, isDefault: array.isDefault,
			})
			pointers = append(pointers, &members[len(members)-1])
		}
	}
	l.elements = types.NewDynamicList((*adapter)(l.evaluation), pointers)
	return l.elements
}

func (l *lazyList) Size() ref.Val { return types.Int(l.count) }

func (l *lazyList) IsZeroValue() bool { return l.count == 0 }

func (*lazyList) Type() ref.Type { return types.ListType }

func (l *lazyList) Value() any { return l.array.text }

func (l *lazyList) Get(index ref.Val) ref.Val { return l.unpacked().Get(index) }

func (l *lazyList) Iterator() traits.Iterator { return l.unpacked().Iterator() }

func (l *lazyList) Contains(value ref.Val) ref.Val { return l.unpacked().Contains(value) }

func (l *lazyList) Add(other ref.Val) ref.Val { return l.unpacked().Add(other) }

func (l *lazyList) Equal(other ref.Val) ref.Val { return l.unpacked().Equal(other) }

func (l *lazyList) ConvertToType(to ref.Type) ref.Val { return l.unpacked().ConvertToType(to) }

func (l *lazyList) ConvertToNative(to reflect.Type) (any, error) {
	return l.unpacked().ConvertToNative(to)
}

// adapter decodes the elements of a list as they are read.
type adapter Evaluation

func (a *adapter) NativeToValue(native any) ref.Val {
	if part, ours := native.(*member); ours {
		return part.read((*Evaluation)(a))
	}
	return types.DefaultTypeAdapter.NativeToValue(native)
}
