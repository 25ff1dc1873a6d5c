package schema

import (
	"slices"
	"strings"
)

func set(names string) map[string]bool {
	members := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		members[name] = true
	}
	return members
}

func hasSuffix(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

// A describe calls all of these queryable, yet a plain SELECT fails.
var (
	filterRequired = set(`AccountUserTerritory2View Announcement ApexTypeImplementor AppTabMember
		CollaborationGroupRecord ColorDefinition ContentFolderItem ContentFolderMember DataStatistics
		DatacloudDandBCompany EntityParticle FieldDefinition FieldHistoryArchive FlexQueueItem
		FlowTestView FlowVariableView FlowVersionView IconDefinition IdeaComment NetworkUserHistoryRecent
		OwnerChangeOptionInfo PicklistValueInfo PlatformAction RelatedListColumnDefinition RelatedListDefinition
		RelationshipDomain RelationshipInfo SearchLayout SiteDetail UserEntityAccess UserFieldAccess
		UserRecordAccess Vote`)
	notDirectlyQueryable = set(`AIPredictionEvent ActivityHistory ActivityMetric ActivityMetricRollup AggregateResult
		ApiAnomalyEvent AssetTokenEvent AsyncOperationEvent AsyncOperationStatus AttachedContentDocument
		AttachedContentNote BatchApexErrorEvent BulkApiResultEvent CombinedAttachment ConcurLongRunApexErrEvent
		ContentBody CredentialStuffingEvent DataType DatacloudAddress EmailStatus FeedLike FeedSignal
		FeedTrackedChange FlowExecutionErrorEvent FolderedContentDocument ListViewChartInstance
		LookedUpFromActivity Name NoteAndAttachment OpenActivity OrgLifecycleNotification OutgoingEmail
		OutgoingEmailRelation OwnedContentDocument PlatformStatusAlertEvent ProcessExceptionEvent
		ProcessInstanceHistory QuoteTemplateRichTextData RemoteKeyCalloutEvent ReportAnomalyEvent
		SessionHijackingEvent`)
	notPageable = set(`EntityDefinition TabDefinition`)
)

// Unreadable says why an object is known to refuse a plain query, or returns "".
func Unreadable(name string) string {
	switch {
	case filterRequired[name]:
		return "Salesforce requires a filter on it"
	case notDirectlyQueryable[name] || hasSuffix(name, "ChangeEvent", "EventStream", "__e"):
		return "it cannot be queried directly"
	case notPageable[name]:
		return "Salesforce cannot page through it"
	}
	return ""
}

var eventStores = set(`ApiEvent BulkApiResultEventStore IdentityProviderEventStore IdentityVerificationEvent
	LightningUriEvent ListViewEvent LoginAsEvent LoginEvent LogoutEvent ReportEvent UriEvent`)

// fixedQueries holds the objects that take no filter or order on a cursor or
// Id, whatever their describe says. They are read whole.
var fixedQueries = func() map[string]bool {
	fixed := set(`ActivityFieldHistory BackgroundOperationResult ContentDocumentLink EmbeddedServiceDetail
		EmbeddedServiceLabel FormulaFunction FormulaFunctionAllowedType FormulaFunctionCategory Publisher
		RecordActionHistory TabDefinition`)
	for name := range eventStores {
		fixed[name] = true
	}
	return fixed
}()

// Parent names the object through whose Ids this one has to be read, and the
// field that holds them. Both are empty for an object that can be read alone.
func (o *Object) Parent() (object, field string) {
	if o.Name == "ContentDocumentLink" && o.Settings.Where == "" {
		return "ContentDocument", "ContentDocumentId"
	}
	return "", ""
}

// reportLookups is the lists of stages and statuses that reports join to, to
// learn which are open, closed or won. Salesforce calls none of them replicateable.
var reportLookups = set(`CaseStatus ContractStatus LeadStatus OpportunityStage OrderStatus SolutionStatus TaskPriority TaskStatus`)

// businessObjects is the standard objects that the comprehensive filter offers.
var businessObjects = set(`Account AccountContactRelation AccountContactRole AccountPartner AccountTeamMember Asset
	AssetRelationship Attachment BusinessHours BusinessProcess Campaign CampaignInfluence CampaignMember
	CampaignMemberStatus Case CaseComment CaseContactRole CaseMilestone CaseSolution CaseStatus CaseTeamMember
	Contact ContactPointAddress ContactPointEmail ContactPointPhone ContentDocument ContentDocumentLink
	ContentVersion Contract ContractContactRole ContractLineItem ContractStatus CurrencyType DatedConversionRate
	Document EmailMessage EmailTemplate Entitlement Event EventRelation FiscalYearSettings ForecastingItem
	ForecastingQuota Group GroupMember Holiday Idea Individual Lead LeadStatus LiveChatTranscript Location
	MessagingSession Note Opportunity OpportunityCompetitor OpportunityContactRole OpportunityHistory
	OpportunityLineItem OpportunityLineItemSchedule OpportunityPartner OpportunitySplit OpportunityStage
	OpportunityTeamMember Order OrderItem OrderStatus Organization Partner Period Pricebook2 PricebookEntry
	Product2 Profile Quote QuoteLineItem RecordType ServiceAppointment ServiceContract ServiceResource
	ServiceTerritory Solution Task TaskPriority TaskRelation TaskStatus Territory2 User UserRole
	UserTerritory2Association WorkOrder WorkOrderLineItem WorkType`)
