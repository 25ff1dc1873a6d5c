// Package pubsubpb holds the gRPC stubs of Salesforce's Pub/Sub API, generated
// from pubsub.proto. To generate them again, put protoc on the PATH and run:
//
//	go install google.golang.org/protobuf/cmd/protoc-gen-go
//	go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.5.1
//	go generate ./internal/pubsubpb
package pubsubpb

//go:generate protoc --go_out=. --go_opt=paths=source_relative --go-grpc_out=. --go-grpc_opt=paths=source_relative pubsub.proto
