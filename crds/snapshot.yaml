apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: snapshots.pubsub.tidings.dev
spec:
  group: pubsub.tidings.dev
  scope: Namespaced
  names:
    kind: Snapshot
    listKind: SnapshotList
    singular: snapshot
    plural: snapshots
    shortNames: [pssnap]
    categories: [pubsub]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Subscription
          type: string
          jsonPath: .spec.subscriptionRef.name
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Expires
          type: string
          jsonPath: .status.expireTime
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
            A Pub/Sub snapshot: a subscription's unacknowledged messages at one
            moment, and all that its topic gets afterwards. It is taken once and
            lasts up to 7 days. Its project is the namespace.
          type: object
          required: [spec]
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
              description: Always Snapshot.
              type: string
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 253}
            spec:
              description: What to take a snapshot of.
              type: object
              required: [subscriptionRef]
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
                    The snapshot's id in Pub/Sub. The default is metadata.name. If a
                    snapshot with this id exists, it is adopted. Immutable.
                  type: string
                  maxLength: 255
                  x-kubernetes-validations:
                    - rule: >-
                        self.matches('^[A-Za-z][-A-Za-z0-9_.~+%]{2,}$') &&
                        !self.lowerAscii().startsWith('goog')
                      message: >-
                        must have 3 to 255 letters, digits or -_.~+%, start with a letter, and
                        not start with "goog"
                subscriptionRef:
                  description: The subscription whose state is kept. Immutable.
                  type: object
                  x-kubernetes-validations:
                    - rule: "has(self.name) != has(self.external)"
                      message: set either name or external
                    - rule: "!has(self.__namespace__) || has(self.name)"
                      message: >-
                        namespace goes with name; external already holds its project
                    - rule: "self == oldSelf"
                      message: >-
                        subscriptionRef cannot be changed; make another Snapshot for another
                        subscription
                  properties:
                    name:
                      description: The name of a Subscription manifest.
                      type: string
                      maxLength: 253
                      pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
                    namespace:
                      description: >-
                        The namespace of that Subscription. The default is this manifest's own.
                      type: string
                      maxLength: 63
                      pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
                    external:
                      description: The full name of a subscription that has no manifest.
                      type: string
                      maxLength: 600
                      x-kubernetes-validations:
                        - rule: "self.matches('^projects/[^/]+/subscriptions/[^/]+$')"
                          message: >-
                            must be a full name, as in projects/shop/subscriptions/orders
                labels:
                  description: >-
                    The snapshot's labels in Pub/Sub. Keys and values have up to 63
                    lower-case letters, digits, _ or -, and a key starts with a letter.
                  type: object
                  maxProperties: 64
                  additionalProperties: {type: string, maxLength: 63}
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
                    The snapshot's full name, as clients use it. Present while this manifest
                    manages the snapshot.
                  type: string
                expireTime:
                  description: >-
                    When the snapshot expires. Present once it has been taken.
                  type: string
                  format: date-time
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
