package simorg

import (
	"cmp"
	"strings"
)

// MasterRecordTypeID is the Id of the placeholder Master, the same on every object.
const MasterRecordTypeID = "012000000000000AAA"

// RecordType defines a record type of an object. Its Id is such as MakeID("012", 1).
type RecordType struct {
	ID, Name      string
	DeveloperName string // default: the name, with _ for each space
	Inactive      bool
	Unavailable   bool // the user cannot choose it
}

func (r RecordType) developerName() string {
	return cmp.Or(r.DeveloperName, strings.ReplaceAll(r.Name, " ", "_"))
}

type recordTypeInfo struct {
	Active        bool   `json:"active"`
	Available     bool   `json:"available"`
	DeveloperName string `json:"developerName"`
	Master        bool   `json:"master"`
	Name          string `json:"name"`
	ID            string `json:"recordTypeId"`
}

func (i recordTypeInfo) recordType() RecordType {
	return RecordType{ID: i.ID, Name: i.Name, DeveloperName: i.DeveloperName, Inactive: !i.Active, Unavailable: !i.Available}
}

func (t *table) recordTypeInfos() []recordTypeInfo {
	infos := []recordTypeInfo{}
	for _, r := range t.RecordTypes {
		infos = append(infos, recordTypeInfo{
			Active: !r.Inactive, Available: !r.Unavailable, DeveloperName: r.developerName(), Name: r.Name, ID: r.ID,
		})
	}
	if len(infos) == 0 && !t.OnlyMaster {
		return infos
	}
	return append(infos, recordTypeInfo{
		Active: true, Available: len(infos) == 0, DeveloperName: "Master", Master: true, Name: "Master", ID: MasterRecordTypeID,
	})
}
