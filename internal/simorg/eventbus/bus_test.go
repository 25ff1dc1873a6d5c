package eventbus_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	pb "source-salesforce/internal/pubsubpb"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/simorg/eventbus"
)

const topic = "/data/AccountChangeEvent"

type rig struct {
	t   *testing.T
	org *simorg.Org
	bus *eventbus.Bus
	api pb.PubSubClient
}

func newRig(t *testing.T) rig {
	t.Helper()
	org := simorg.New(t)
	org.Define(simorg.Object{Name: "Account", Fields: []simorg.Field{
		{Name: "Name"},
		{Name: "BillingAddress", Type: simorg.Address},
		{Name: "AnnualRevenue", Type: simorg.Currency},
		{Name: "Founded__c", Type: simorg.Date},
		{Name: "Opens__c", Type: simorg.Time},
		{Name: "Notes__c", Type: simorg.TextArea, Length: 2 << 20},
	}})
	bus, err := eventbus.Start(org, "Account")
	require.NoError(t, err)
	t.Cleanup(bus.Close)
	conn, err := grpc.NewClient(bus.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, conn.Close()) })
	return rig{t, org, bus, pb.NewPubSubClient(conn)}
}

func (r rig) as(token, instance, tenant string) context.Context {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	r.t.Cleanup(cancel)
	return metadata.AppendToOutgoingContext(ctx, "accesstoken", token, "instanceurl", instance, "tenantid", tenant)
}

func (r rig) user() context.Context { return r.as(r.org.NewAccessToken(), r.org.URL(), r.org.ID()) }

func (r rig) subscribe(ctx context.Context, request *pb.FetchRequest) pb.PubSub_SubscribeClient {
	stream, err := r.api.Subscribe(ctx)
	require.NoError(r.t, err)
	_ = stream.Send(request) // Recv tells of a refusal.
	return stream
}

func earliest(credit int32) *pb.FetchRequest {
	return &pb.FetchRequest{TopicName: topic, ReplayPreset: pb.ReplayPreset_EARLIEST, NumRequested: credit}
}

func (r rig) refused(stream pb.PubSub_SubscribeClient, code string) {
	r.t.Helper()
	_, err := stream.Recv()
	require.Error(r.t, err)
	require.Equal(r.t, []string{"sfdc.platform.eventbus.grpc." + code}, stream.Trailer().Get("error-code"))
}

func TestRefusals(t *testing.T) {
	r := newRig(t)
	token := r.org.NewAccessToken()
	r.refused(r.subscribe(t.Context(), earliest(1)), "service.auth.headers.invalid")
	r.refused(r.subscribe(r.as(token, "", r.org.ID()), earliest(1)), "service.auth.headers.invalid")
	r.refused(r.subscribe(r.as(token, r.org.URL(), simorg.OtherOrgID), earliest(1)), "service.auth.headers.invalid")
	r.refused(r.subscribe(r.as("Bearer "+token, r.org.URL(), r.org.ID()), earliest(1)), "service.auth.error")

	r.refused(r.subscribe(r.user(), earliest(0)), "subscription.fetch.requested.events.invalid")
	r.refused(r.subscribe(r.user(), &pb.FetchRequest{TopicName: strings.ToLower(topic), NumRequested: 1}), "topic.not.found")
	custom := &pb.FetchRequest{TopicName: topic, ReplayPreset: pb.ReplayPreset_CUSTOM, NumRequested: 1}
	r.refused(r.subscribe(r.user(), custom), "subscription.fetch.replayid.validation.failed")

	r.org.InsertMany("Account", 2, nil)
	response, err := r.subscribe(r.user(), earliest(1)).Recv()
	require.NoError(t, err)
	r.org.Advance(73 * time.Hour)
	custom.ReplayId = response.GetLatestReplayId()
	r.refused(r.subscribe(r.user(), custom), "subscription.fetch.replayid.corrupted")
}

func TestCreditIsClampedAndMustBeRenewed(t *testing.T) {
	r := newRig(t)
	r.org.InsertMany("Account", 150, nil)
	stream := r.subscribe(r.user(), earliest(1000))
	response, err := stream.Recv()
	require.NoError(t, err)
	require.Len(t, response.GetEvents(), 100)
	require.Zero(t, response.GetPendingNumRequested())

	require.NoError(t, stream.Send(&pb.FetchRequest{NumRequested: 7}))
	response, err = stream.Recv()
	require.NoError(t, err)
	require.Len(t, response.GetEvents(), 7)

	r.bus.SetCreditTimeout(0)
	_, err = stream.Recv()
	require.ErrorIs(t, err, io.EOF)
}

func TestUnreportedChanges(t *testing.T) {
	r := newRig(t)
	r.bus.Transact(eventbus.Silent, func() { r.org.Insert("Account", nil) })
	r.bus.SetAccess("Account", eventbus.Unselected)
	r.org.Insert("Account", nil)
	r.bus.SetKeepalive(time.Millisecond)
	response, err := r.subscribe(r.user(), earliest(1)).Recv()
	require.NoError(t, err)
	require.Empty(t, response.GetEvents())
	require.Equal(t, 1, r.bus.Counters().Withheld)
}

// decoded has the Avro library read an event, and leaves out its null fields.
func (r rig) decoded(event *pb.ConsumerEvent) (header, body map[string]any) {
	info, err := r.api.GetSchema(r.user(), &pb.SchemaRequest{SchemaId: event.GetEvent().GetSchemaId()})
	require.NoError(r.t, err)
	schema, err := avro.Parse(info.GetSchemaJson())
	require.NoError(r.t, err)
	rest, err := schema.Decode(event.GetEvent().GetPayload(), &body)
	require.NoError(r.t, err)
	require.Empty(r.t, rest, "the payload must end with its last field")

	header, _ = body["ChangeEventHeader"].(map[string]any)
	for name, value := range body {
		if value == nil || name == "ChangeEventHeader" {
			delete(body, name)
		}
	}
	return header, body
}

func TestEventsAreWhatTheirSchemaSays(t *testing.T) {
	r := newRig(t)
	id := r.org.Insert("Account", simorg.Values{
		"Name": "Acme", "AnnualRevenue": 1.5, "Founded__c": "1970-01-02", "Opens__c": "00:01:00.000Z",
	})
	r.org.Update("Account", id, simorg.Values{"Name": nil, "BillingCity": "Oslo"})
	r.org.Update("Account", id, simorg.Values{"Notes__c": strings.Repeat("x", 1<<20)})
	r.org.AddField("Account", simorg.Field{Name: "Tier__c"})
	r.org.Delete("Account", id)
	response, err := r.subscribe(r.user(), earliest(10)).Recv()
	require.NoError(t, err)
	events := response.GetEvents()
	require.Len(t, events, 4)

	header, body := r.decoded(events[0])
	require.Subset(t, header, map[string]any{"changeType": "CREATE", "entityName": "Account", "recordIds": []any{id}})
	require.Subset(t, body, map[string]any{
		"Name": "Acme", "AnnualRevenue": 1.5, "Founded__c": int64(86_400_000), "Opens__c": int64(60_000),
	})
	require.NotContains(t, body, "Id")
	require.NotContains(t, body, "SystemModstamp")

	header, body = r.decoded(events[1])
	require.Equal(t, []any{"0x20"}, header["nulledFields"])
	require.Equal(t, []any{"0x28", "6-0x02"}, header["changedFields"], "LastModifiedDate is field 3, Name 5 and BillingAddress 6")
	require.Len(t, body, 2)
	require.Contains(t, body, "BillingAddress")

	for i, changeType := range []string{"GAP_UPDATE", "DELETE"} {
		header, body = r.decoded(events[2+i])
		require.Equal(t, changeType, header["changeType"])
		require.Empty(t, body)
	}
	require.Equal(t, events[0].GetEvent().GetSchemaId(), events[2].GetEvent().GetSchemaId())
	require.NotEqual(t, events[0].GetEvent().GetSchemaId(), events[3].GetEvent().GetSchemaId())
}
