package bucket

import (
	"cmp"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"source-salesforce/internal/fault"
)

// The library reads few of the variables that AWS's own tools obey, so they are applied here.

// endpointOverride is empty where the service is Amazon's.
func endpointOverride() string {
	return strings.TrimSpace(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL")))
}

// parseEndpoint never falls back to Amazon for text that it cannot read.
func parseEndpoint(override string) (*url.URL, error) {
	endpoint, err := url.Parse(strings.TrimRight(cmp.Or(override, "https://s3.amazonaws.com"), "/"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Hostname() == "" ||
		endpoint.User != nil || endpoint.Path != "" || endpoint.RawQuery != "" {
		return nil, fault.Configf("AWS_ENDPOINT_URL or AWS_ENDPOINT_URL_S3 is not the URL of a server").
			Fix("Write it like https://HOST:PORT, with no login and no path.")
	}
	return endpoint, nil
}

// region is empty where the bucket has to be asked for it.
func region() string { return cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")) }

// findCredentials tries the variables, then the profile, then the role of the pod, container or machine.
func findCredentials(within *credentials.CredContext) (*credentials.Credentials, error) {
	const remedy = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile of ~/.aws/credentials in AWS_PROFILE."
	variables := credentials.NewEnvAWS()
	switch value, _ := variables.GetWithContext(within); { // reading variables cannot fail
	case value.AccessKeyID != "" && value.SecretAccessKey != "":
		return variables, nil
	case value.AccessKeyID != "" || value.SecretAccessKey != "":
		return nil, fault.Configf("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set").Fix(remedy)
	}

	profile := credentials.NewFileAWSCredentials("", "")
	value, err := profile.GetWithContext(within)
	if err == nil && value.AccessKeyID != "" {
		return profile, nil
	}
	reason := "it has no keys"
	if err != nil {
		// What follows a colon may be a line of the file, and so a secret.
		reason, _, _ = strings.Cut(err.Error(), ":")
	}
	name := os.Getenv("AWS_PROFILE")
	missing := fault.Configf("found no AWS credentials: the profile %q cannot be used (%s)", cmp.Or(name, "default"), reason).Fix(remedy)
	endpoint, mayAsk := roleSource(os.Getenv)
	if name != "" || !mayAsk {
		return nil, missing
	}

	role := credentials.NewIAM(endpoint)
	if _, err := role.GetWithContext(within); err != nil {
		return nil, fault.Configf("%w, and no role can be had (%w)", missing.Cause, err).Fix(remedy)
	}
	return role, nil
}

// roleSource returns where to ask for a role's credentials, which is empty for the library's choice.
func roleSource(getenv func(string) string) (endpoint string, mayAsk bool) {
	switch {
	case getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		return cmp.Or(getenv("AWS_ENDPOINT_URL_STS"), getenv("AWS_ENDPOINT_URL")), true
	case getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != "", getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "":
		return "", true
	}
	return getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), !strings.EqualFold(strings.TrimSpace(getenv("AWS_EC2_METADATA_DISABLED")), "true")
}
