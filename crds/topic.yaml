apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: topics.pubsub.tidings.dev
spec:
  group: pubsub.tidings.dev
  scope: Namespaced
  names:
    kind: Topic
    listKind: TopicList
    singular: topic
    plural: topics
    shortNames: [pstopic]
    categories: [pubsub]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Resource
          type: string
          jsonPath: .status.externalRef
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: >-
            A Pub/Sub topic, to which publishers send messages. Its project is the
            namespace.
          type: object
          x-kubernetes-validations:
            - rule: >-
                has(self.spec) && has(self.spec.resourceID) ||
                self.metadata.name.matches('^[a-z].{2,}$') &&
                !self.metadata.name.startsWith('goog')
              message: >-
                metadata.name is the Pub/Sub id, so it must have 3 or more characters,
                start with a letter, and not start with "goog"; rename it, or set
                spec.resourceID
          properties:
            apiVersion:
              description: The version of this schema.
              type: string
            kind:
              description: Always Topic.
              type: string
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 253}
            spec:
              description: >-
                The topic's settings. A field left out has its default.
              type: object
              default: {}
              x-kubernetes-validations:
                - rule: >-
                    has(self.resourceID) == has(oldSelf.resourceID) &&
                    (!has(self.resourceID) || self.resourceID == oldSelf.resourceID)
                  message: >-
                    resourceID cannot be changed, added or removed; make another manifest
                    for another id
                  fieldPath: .resourceID
              properties:
                resourceID:
                  description: >-
                    The topic's id in Pub/Sub. The default is metadata.name. If a topic with
                    this id exists, it is adopted. Immutable.
                  type: string
                  maxLength: 255
                  x-kubernetes-validations:
                    - rule: >-
                        self.matches('^[A-Za-z][-A-Za-z0-9_.~+%]{2,}$') &&
                        !self.lowerAscii().startsWith('goog')
                      message: >-
                        must have 3 to 255 letters, digits or -_.~+%, start with a letter, and
                        not start with "goog"
                messageRetentionDuration:
                  description: >-
                    How long the topic keeps every message, acknowledged or not, so that a
                    subscription can seek back to it. From 10m to 31d; 7d, 168h and 604800s
                    mean the same. By default only subscriptions and snapshots keep
                    messages.
                  type: string
                  format: duration
                  maxLength: 20
                  pattern: '^([0-9]+[dhms])+$|^[0-9]+\.[0-9]+s$'
                  x-kubernetes-validations:
                    - rule: "self >= duration('10m') && self <= duration('744h')"
                      messageExpression: "'is %s; it must be from 10m to 31d'.format([self])"
                kmsKeyRef:
                  description: >-
                    Not supported: Tidings has no customer-managed encryption keys.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: "false"
                      message: >-
                        Tidings does not support customer-managed encryption keys; remove
                        kmsKeyRef
                messageStoragePolicy:
                  description: >-
                    Not supported: Tidings has no message storage policies.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: "false"
                      message: >-
                        Tidings does not support message storage policies; remove
                        messageStoragePolicy
                schemaSettings:
                  description: >-
                    Not supported: Tidings has no schemas.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                    - rule: "false"
                      message: Tidings does not support schemas; remove schemaSettings
            status:
              description: What the operator last found.
              type: object
              # Without a status, GitOps tools would take a new manifest for a healthy one.
              default: {observedGeneration: -1}
              properties:
                observedGeneration:
                  description: >-
                    The metadata.generation last acted on, or -1 before the first.
                  type: integer
                  format: int64
                externalRef:
                  description: >-
                    The topic's full name, as clients use it. Present while this manifest
                    manages the topic.
                  type: string
                conditions:
                  description: >-
                    Ready says whether the broker agrees with the manifest. Stalled is
                    present when only a person can make it so.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    description: One aspect of the manifest's state.
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type:
                        description: The aspect.
                        type: string
                      status:
                        description: Whether it holds.
                        type: string
                        enum: ["True", "False", Unknown]
                      reason:
                        description: The cause, in one word.
                        type: string
                      message:
                        description: The cause, and what to do about it.
                        type: string
                      observedGeneration:
                        description: The metadata.generation that this describes.
                        type: integer
                        format: int64
                      lastTransitionTime:
                        description: When status last changed.
                        type: string
                        format: date-time
