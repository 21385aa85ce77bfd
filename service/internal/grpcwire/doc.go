// Package grpcwire is the only user of grpc-go's internals and of raw protobuf.
//
// Left alone, grpc-go reads a whole message before any of our code runs, so a flood of
// large ones would fill memory whatever the budget said. Here a message's length is read
// first, and its bytes only if its exchange has room for them.
//
// Decoding a gateway's message in full costs more than judging it, so a door can also
// read and write protobuf in place.
package grpcwire
